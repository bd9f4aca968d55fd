//! Roots and installs as earlier releases stored them. `tests/stored/capture` made the fixtures.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, UNIX_EPOCH};

use super::assert_edits_are_kept;
use crate::support::*;

/// The first has no digests in its roots and no list of files in its installs. The others have both.
const RELEASES: [&str; 3] = ["ef3daa5", "437aa81", "8e18c55"];
const INSTALL: &str = ".local/share/gpushim/installs/cuda-13.5.0-pip";
const STORED_AT_SECONDS: u64 = 1_700_000_000;

/// A home with the release's `root` and install, after gpushim has been upgraded to this one.
fn restore(release: &str) -> Lab {
    let lab = Lab::bare().isolated().var("WHEEL", toolkit("wheel13")).var("INSTALL", INSTALL);
    lab.ok("$REPO/tests/stored/small-toolkit");
    let fixture = format!("{REPO}/tests/stored/{release}");
    let fill_in = |text: &str| {
        let text = text.replace("@HOME@", &lab.home()).replace("@WHEEL@", &toolkit("wheel13"));
        text.replace("@TIME@", &STORED_AT_SECONDS.to_string())
    };

    for line in fs::read_to_string(format!("{fixture}/listing")).unwrap().lines() {
        let fields: Vec<_> = line.split(' ').collect();
        let (kind, mode, name) = (fields[0], fields[1], fields[2]);
        let path = lab.path(name);
        match kind {
            "d" => fs::create_dir_all(&path).unwrap(),
            "l" => symlink(fill_in(fields[3]), &path).unwrap(),
            "gpushim" => drop(lab.ok(&format!("cp shim/gpushim {name}"))),
            _ => {
                let stored = fs::read(format!("{fixture}/files/{name}")).unwrap();
                lab.write(name, str::from_utf8(&stored).map_or(stored.clone(), |text| fill_in(text).into()));
                fs::set_permissions(&path, PermissionsExt::from_mode(u32::from_str_radix(mode, 8).unwrap())).unwrap();
                File::open(&path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(STORED_AT_SECONDS)).unwrap();
            }
        }
    }
    fill_in_digests(&lab);
    // Setup writes this file last, and its time says when the install was finished.
    lab.ok("touch $INSTALL/gpushim-install.json");
    lab
}

fn fill_in_digests(lab: &Lab) {
    let mut record = fs::read_to_string(lab.path("root/gpushim-root.json")).unwrap();
    while let Some((_, rest)) = record.split_once("@DIGEST:") {
        let name = rest.split('@').next().unwrap();
        let digest = blake3::hash(&fs::read(lab.path(name)).unwrap()).to_hex();
        record = record.replace(&format!("@DIGEST:{name}@"), &digest[..24]);
    }
    lab.write("root/gpushim-root.json", record);
}

#[test]
fn a_stored_root_is_used_updated_and_removed_but_keeps_edits() {
    for release in RELEASES {
        let lab = restore(release).var("OTHER", toolkit("cu124"));
        assert_has(&lab.prints("root/bin/gpushim explain nvcc -c kernel.cu"), &["/cuda/bin/nvcc", "sm_86"]);
        assert_has(&lab.prints("root/bin/nvcc -V"), &["release 13.5"]);

        lab.ok("cp -a root removed; gpushim uninstall removed; test ! -e removed");
        lab.ok("cp -a root updated; GPUSHIM_NVCC=~/cuda gpushim install updated
            test ! -L updated/bin/nvcc -a -f updated/bin/gpushim-copy");
        assert_eq!(lab.prints("updated/bin/gpushim arch --format cmake"), "86");
        lab.ok("gpushim uninstall updated; test ! -e updated");
        assert_edits_are_kept(&lab);
    }
}

#[test]
fn a_stored_install_is_used_and_removed_whole() {
    for release in RELEASES {
        let lab = restore(release);
        lab.fake_pip();
        assert_has(&lab.prints("GPUSHIM_NVCC=13.5.0 gpushim explain nvcc"), &[INSTALL]);
        lab.ok("PIP_THEN='exit 1' gpushim setup cuda 13.5 --via pip; gpushim setup cuda 13.0 --via pip");
        lab.ok("gpushim setup cuda 13.5 --remove; test ! -e $INSTALL -a -f $WHEEL/bin/nvcc");
    }
}

#[test]
fn a_stored_install_keeps_what_the_user_added_or_changed() {
    for release in RELEASES {
        let lab = restore(release);
        // The file system's clock has to move on from the end of the install.
        lab.ok("cd $INSTALL; until touch nvidia/added; test nvidia/added -nt gpushim-install.json; do :; done
            echo mine >>nvidia/LICENSE; ln -sfn /mine nvidia/cu13/lib");
        assert_has(&lab.prints("gpushim setup cuda 13.5 --remove"), &["3 in all"]);
        let left = lab.prints("find $INSTALL ! -type d -printf '%P\\n' | LC_ALL=C sort | xargs");
        assert_eq!(left, "nvidia/LICENSE nvidia/added nvidia/cu13/lib", "{release}");
    }
}
