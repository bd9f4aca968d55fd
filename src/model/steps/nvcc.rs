//! Reads `nvcc --dryrun`, which prints the variables that nvcc sets and the shell commands that it runs.
//!
//! For each source, and with a device half for each architecture, they are:
//!
//! ```text
//! gcc -E (host)   -> cudafe++ ------------------------------> gcc -c
//! gcc -E (device) -> cicc -> ptxas -> fatbinary -> stub ------^
//! ```
//!
//! Two of nvcc's links are loosened. cicc does not wait for cudafe++'s module id, but makes a `Guess` at it. And the
//! host's code includes the stub in its last lines, so the stub is a `LateInput`.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;
use itertools::Itertools;

use super::depfile::{Depfile, DepfileOptions};
use super::reusable::{FATBIN, HOST_SOURCE, HostCommands, HostCompile, Ptxas, Reusable};
use super::{Action, Graph, Guess, LateInput, Listed, Obstacle, Priority, Stage, Step, Words};
use super::{STAGED, TEMPORARY_NAME, beside, bytes_of, path, unknown_line, with_single_slashes};
use crate::catalog::gcc_options::{self, Property};
use crate::model::args::os;

const MODULE_ID: &str = "--module_id_file_name";
const WRITES_MODULE_ID: &str = "--gen_module_id_file";
const SOURCE: &str = "--orig_src_path_name";
const STUB: &str = "--stub_file_name";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Tool {
    Preprocessor,
    FilterDependencies,
    Cudafe,
    Cicc,
    Ptxas,
    Fatbinary,
    /// The host compiler, on what cudafe++ wrote.
    HostHalf,
    /// The host compiler, on a C or C++ source.
    HostOnly,
    /// nvlink, and all that follows it, or the host's linker.
    Link,
}

struct Line {
    tool: Tool,
    /// The command as nvcc gives it to the shell. This is what runs, and `listed` is only for reading.
    text: Vec<u8>,
    listed: Listed,
    /// How many sources were finished before it.
    source: usize,
}

pub fn parse(listing: &[u8], depfile: Option<&DepfileOptions>) -> Result<(Graph, Reusable), Obstacle> {
    let (mut graph, mut reusable) = (Graph::default(), Reusable::default());
    let mut lines = read_lines(listing, &mut graph)?;
    if !lines.iter().any(|line| line.tool == Tool::HostHalf) {
        return Err("it makes no object from a CUDA source".into());
    }
    graph.temporary_prefix = temporary_prefix(&lines).map(path);

    for index in 0..lines.len() {
        let step = step_of(&lines, index, &graph, depfile)?;
        graph.steps.push(step);
    }
    for index in 0..lines.len() {
        if lines[index].tool == Tool::Ptxas {
            reusable.ptxas.push(Ptxas::parse(index, &lines[index].text));
        } else if lines[index].tool == Tool::HostHalf {
            let (cudafe, cicc) = front_ends(&lines, index)?;
            for step in producers(&lines, cicc).into_iter().chain([cicc]) {
                graph.steps[step].priority.stage = Stage::Host;
            }
            reusable.host_compiles.push(host_compile(&lines, index, cudafe, cicc));
            start_host_half_early(&mut lines, index, cudafe, cicc, &mut graph)?;
        }
    }
    for index in 0..lines.len() {
        if matches!(lines[index].tool, Tool::Cudafe | Tool::Cicc) && !lines[index].listed.has(WRITES_MODULE_ID) {
            let guess = guess_of(&lines, index)?;
            graph.temporary_files.extend([guess.true_id.clone(), guess.guessed_id.clone()]);
            graph.steps[index].guess = Some(guess);
        }
    }
    Ok((graph, reusable))
}

/// The lines that are steps. The rest goes into `graph`.
fn read_lines(listing: &[u8], graph: &mut Graph) -> Result<Vec<Line>, Obstacle> {
    let mut lines: Vec<Line> = Vec::new();
    let mut source = 0;
    for whole_line in listing.lines_with_terminator() {
        let Some(text) = whole_line.strip_prefix(b"#$ ").and_then(|text| text.strip_suffix(b"\n")) else {
            if !lines.is_empty() || !whole_line.starts_with(b"nvcc warning") {
                return Err(unknown_line(whole_line));
            }
            graph.warnings.extend(whole_line);
            continue;
        };
        if let Some(file) = text.strip_prefix(b"rm ") {
            graph.temporary_files.push(path(file));
        } else if let Some(variable) = assignment(text) {
            if !lines.is_empty() {
                return Err(unknown_line(text));
            }
            graph.env.push(variable);
        } else {
            let line = Line::parse(text, source, lines.last().is_some_and(|line| line.tool == Tool::Link))?;
            if matches!(line.tool, Tool::HostHalf | Tool::HostOnly) {
                source += 1;
            }
            lines.push(line);
        }
    }
    Ok(lines)
}

fn assignment(text: &[u8]) -> Option<(OsString, OsString)> {
    let (name, value) = text.split_once_str("=")?;
    let is_a_name = !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    is_a_name.then(|| (os(name), os(value)))
}

impl Line {
    fn parse(text: &[u8], source: usize, follows_a_link: bool) -> Result<Self, Obstacle> {
        if let Some(file) = text.strip_prefix(b"-- Filter Dependencies -- > ") {
            let listed = Listed { words: vec![b"-o".to_vec(), file.to_vec()] };
            return Ok(Self { tool: Tool::FilterDependencies, text: text.into(), listed, source });
        }
        let listed = Listed::parse(text)?;
        let is_for_host = listed.has("-x") && listed.has("-o");
        let is_host_link = listed.has("-Wl,--start-group") && listed.has("-o");
        let tool = match listed.program() {
            b"nvlink" => Tool::Link,
            b"fatbinary" if follows_a_link => Tool::Link,
            b"fatbinary" => Tool::Fatbinary,
            b"cudafe++" => Tool::Cudafe,
            b"cicc" => Tool::Cicc,
            b"ptxas" => Tool::Ptxas,
            _ if is_host_link || (is_for_host && follows_a_link) => Tool::Link,
            _ if is_for_host && listed.has("-E") && !listed.has("-c") => Tool::Preprocessor,
            _ if is_for_host && listed.has("-c") && listed.names(HOST_SOURCE) => Tool::HostHalf,
            _ if is_for_host && listed.has("-c") => Tool::HostOnly,
            _ => return Err(unknown_line(text)),
        };
        let line = Self { tool, text: text.into(), listed, source };
        // The shell expands these inside nvcc's quotes, so the file would not be the one that the line seems to name.
        let is_expanded = |file: &&[u8]| file.iter().any(|byte| b"$`\\\"".contains(byte));
        if line.outputs().iter().any(is_expanded) || (follows_a_link && tool != Tool::Link) {
            return Err(unknown_line(text));
        }
        Ok(line)
    }

    /// The files that it writes, and that a later line may name.
    fn outputs(&self) -> Vec<&[u8]> {
        let options: &[&str] = match self.tool {
            Tool::Cudafe => &["--gen_c_file_name"],
            Tool::Fatbinary => &[FATBIN],
            _ => &["-o", "-olto"],
        };
        options.iter().filter_map(|option| self.listed.value(option)).collect()
    }

    fn stage(&self) -> Stage {
        match self.tool {
            Tool::Preprocessor if self.listed.value("-D__CUDA_ARCH__=").is_some() => Stage::DevicePreprocess,
            Tool::Cicc => Stage::DeviceCompile,
            Tool::Ptxas | Tool::Fatbinary => Stage::DeviceAssemble,
            _ => Stage::Host,
        }
    }

    /// The text with another path for `OPTION "PATH"`, and with `added` before that option.
    fn with_path(&self, option: &str, new: &[u8], added: &str) -> Result<Vec<u8>, Obstacle> {
        let spelled = |file: &[u8]| [option.as_bytes(), b" \"", file, b"\""].concat();
        let old = spelled(self.listed.value(option).unwrap_or_default());
        if self.text.find_iter(&old).count() != 1 {
            return Err(unknown_line(&self.text));
        }
        Ok(self.text.replace(old, [added.as_bytes(), &spelled(new)].concat()))
    }
}

fn shell(text: &[u8]) -> Words {
    vec!["/bin/sh".into(), "-c".into(), os(text)]
}

/// `None` under `--objdir-as-tempdir`, where the dry run names each file in an `rm` line.
fn temporary_prefix(lines: &[Line]) -> Option<&[u8]> {
    let module_id = lines.iter().find_map(|line| line.listed.value(MODULE_ID))?;
    let name_start = module_id.rfind_byte(b'/').map_or(0, |slash| slash + 1);
    let (prefix, rest) = module_id.split_at_checked(name_start + TEMPORARY_NAME.len())?;
    (prefix[name_start..].starts_with(b"tmpxft_") && rest.starts_with(b"-")).then_some(prefix)
}

fn is_temporary(graph: &Graph, file: &[u8]) -> bool {
    let file = with_single_slashes(file);
    let spelled = |path: &PathBuf| with_single_slashes(bytes_of(path));
    graph.temporary_prefix.as_ref().is_some_and(|prefix| file.starts_with(&spelled(prefix)))
        || graph.temporary_files.iter().any(|temporary| spelled(temporary) == file)
}

/// The earlier lines that write a file which this one names.
fn producers(lines: &[Line], index: usize) -> Vec<usize> {
    let reader = &lines[index].listed;
    (0..index).filter(|earlier| lines[*earlier].outputs().iter().any(|file| reader.names(file))).collect()
}

fn earlier_lines_of_source(lines: &[Line], index: usize) -> impl Iterator<Item = usize> {
    (0..index).filter(move |earlier| lines[*earlier].source == lines[index].source)
}

fn step_of(lines: &[Line], index: usize, graph: &Graph, depfile: Option<&DepfileOptions>) -> Result<Step, Obstacle> {
    let line = &lines[index];
    let outputs = line.outputs();
    let writes_a_result = outputs.iter().any(|file| !is_temporary(graph, file));
    let needs: Vec<usize> = match line.tool {
        Tool::Link | Tool::FilterDependencies => (0..index).collect(),
        // nvcc stops at its first failure, and writes no result after it.
        Tool::HostHalf | Tool::HostOnly if writes_a_result => (0..index).collect(),
        Tool::HostHalf => earlier_lines_of_source(lines, index).collect(),
        _ if writes_a_result || outputs.is_empty() => return Err(unknown_line(&line.text)),
        _ => producers(lines, index),
    };
    if needs.is_empty() && !matches!(line.tool, Tool::Preprocessor | Tool::HostOnly) {
        return Err(unknown_line(&line.text));
    }

    let action = if line.tool == Tool::FilterDependencies {
        let preprocessors = lines[..index].iter().filter(|line| line.tool == Tool::Preprocessor);
        Action::WriteDepfile(Depfile {
            path: path(outputs[0]),
            options: depfile.cloned().ok_or_else(|| unknown_line(&line.text))?,
            preprocessed: preprocessors.flat_map(Line::outputs).map(path).collect(),
        })
    } else {
        Action::Run(shell(&line.text))
    };
    let priority = Priority { source: line.source, stage: line.stage() };
    Ok(Step { litters: line.tool == Tool::Cicc, ..Step::new(action, needs, priority) })
}

/// The cudafe++ that writes a host half's source, and the cicc that writes its stub.
fn front_ends(lines: &[Line], host: usize) -> Result<(usize, usize), Obstacle> {
    let unknown = || unknown_line(&lines[host].text);
    let cudafe = earlier_lines_of_source(lines, host).find(|earlier| lines[*earlier].tool == Tool::Cudafe);
    let cudafe = cudafe.ok_or_else(unknown)?;
    let stub_name = lines[cudafe].listed.value(STUB).ok_or_else(unknown)?;
    let writes_stub =
        |line: &Line| line.tool == Tool::Cicc && line.listed.value(STUB).is_some_and(|stub| stub.ends_with(stub_name));
    Ok((cudafe, lines[..host].iter().position(writes_stub).ok_or_else(unknown)?))
}

fn host_compile(lines: &[Line], host: usize, cudafe: usize, cicc: usize) -> Result<HostCompile, Obstacle> {
    let fatbinaries = earlier_lines_of_source(lines, host).filter(|earlier| lines[*earlier].tool == Tool::Fatbinary);
    let fatbinary = fatbinaries.exactly_one().map_err(|_| unknown_line(&lines[host].text))?;
    let commands = HostCommands::parse(&lines[host].text, &lines[fatbinary].text)?;
    let stub = path(lines[cicc].listed.value(STUB).unwrap_or_default());
    Ok(HostCompile { step: host, cudafe, cicc, fatbinary, stub, commands })
}

/// Lets the host compiler read the source while the device half still runs.
fn start_host_half_early(
    lines: &mut [Line],
    host: usize,
    cudafe: usize,
    cicc: usize,
    graph: &mut Graph,
) -> Result<(), Obstacle> {
    // The device half may yet fail, and nvcc would then have written no such file. With `-pipe` it is the object.
    let writes_at_once = |word: &Vec<u8>| word == b"-pipe" || gcc_options::has(word, Property::WritesSideFile);
    // A pipe with a fixed name would outlast a SIGKILL, and block the next compile.
    if graph.temporary_prefix.is_none() || lines[host].listed.words.iter().any(writes_at_once) {
        return Ok(());
    }
    let stub = lines[cicc].listed.value(STUB).unwrap_or_default().to_vec();
    let staged = beside(&stub, STAGED);
    lines[cicc].text = lines[cicc].with_path(STUB, &staged, "")?;
    graph.steps[cicc].action = Action::Run(shell(&lines[cicc].text));
    let needs = std::mem::replace(&mut graph.steps[host].needs, vec![cudafe]);
    graph.steps[host].late_input = Some(LateInput { path: path(&stub), names_itself: true, needs });
    Ok(())
}

/// cudafe++ writes the module id from CUDA 12.4 on, and cicc does in 11.8.
fn guess_of(lines: &[Line], reader: usize) -> Result<Guess, Obstacle> {
    let line = &lines[reader];
    let unknown = || unknown_line(&line.text);
    let true_id = line.listed.value(MODULE_ID).ok_or_else(unknown)?;
    let writes_it = |other: &Line| other.listed.has(WRITES_MODULE_ID) && other.listed.value(MODULE_ID) == Some(true_id);
    let writer = lines[..reader].iter().position(writes_it).ok_or_else(unknown)?;
    let guessed_id = beside(true_id, &format!(".{reader}"));
    Ok(Guess {
        making_id: shell(&line.with_path(MODULE_ID, &guessed_id, &format!("{WRITES_MODULE_ID} "))?),
        reading_id: shell(&line.with_path(MODULE_ID, &guessed_id, "")?),
        source: line.listed.value(SOURCE).unwrap_or_default().to_vec(),
        writer,
        true_id: path(true_id),
        guessed_id: path(&guessed_id),
    })
}
