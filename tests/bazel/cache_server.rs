//! A real HTTP server on loopback that Bazel can use as its remote cache.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::*;

pub struct CacheServer {
    child: Child,
    pub url: String,
}

impl CacheServer {
    pub fn start(lab: &Lab) -> Self {
        lab.ok("mkdir -p served/ac served/cas");
        let mut command = lab.command(toolchain("rclone") + "/bin/rclone");
        command.args(["serve", "webdav", "served", "--addr", "127.0.0.1:0"]).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let port = log.find_map(|line| announced_port(&line)).expect("rclone did not start");
        let url = format!("http://127.0.0.1:{port}");
        // The rest of the log is read too, so that the server never blocks on a full pipe.
        std::thread::spawn(move || log.for_each(drop));
        Self { child, url }
    }
}

/// The system picks the port, and rclone logs the address that it got.
fn announced_port(line: &str) -> Option<u16> {
    let (_, rest) = line.split_once("http://127.0.0.1:")?;
    let (port, _) = rest.split_once('/')?;
    port.parse().ok()
}

impl Drop for CacheServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
