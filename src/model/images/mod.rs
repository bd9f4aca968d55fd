//! Reads which GPU code a built file holds.

mod bundle;
mod code_object;
mod cuda_image;
mod data;
mod elf;
mod fatbin;
mod host;
mod offloading;
mod runtime;
mod span;
mod unpack;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use object::read::archive::ArchiveFile;

use self::span::Span;
use self::unpack::Allowance;
use crate::base::error::{Error, ErrorContext, Result};
use crate::catalog::releases::Release;
use crate::model::arch::amd::Gfx;
use crate::model::arch::{Code, Target};
use crate::model::args::os;

/// Enough of a file to tell its format.
const HEAD_SIZE: u64 = 4096;
/// What may be unpacked of a file's bundles: this many bytes for each of its own, and a fixed amount.
const UNPACKED_PER_BYTE: u64 = 128;
const UNPACKED_AT_LEAST: u64 = 1 << 25;
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// The oldest driver that can load something, by the CUDA release that it supports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub driver: Release,
    pub cause: NeedCause,
}

/// Of two causes that need the same driver, the later one is reported, since mending the earlier would not be enough.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NeedCause {
    Compression,
    Ptx,
    /// PTX that is in no fat binary, so that no machine code can go beside it.
    PtxText,
    TileIr,
    MachineCode,
    Runtime,
}

/// The code for one target.
#[derive(Debug, Clone, PartialEq)]
pub struct Image {
    pub target: Target,
    /// `None` where the file does not show it.
    pub needs: Option<Need>,
}

impl Image {
    pub fn is_tile_ir(&self) -> bool {
        self.needs.is_some_and(|need| need.cause == NeedCause::TileIr)
    }

    fn also_needs(&mut self, need: Need) {
        self.needs = self.needs.max(Some(need));
    }
}

/// Where a unit stands with regard to nvcc's device link.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Stage {
    /// It needs none.
    #[default]
    Complete,
    /// It is an input of one.
    Relocatable,
    /// It is the result of one.
    DeviceLink,
}

/// The images of one source file, or of one device link. The driver picks one of them.
#[derive(Debug, Clone, Default)]
pub struct Unit {
    pub images: Vec<Image>,
    pub stage: Stage,
    /// Whether no image has a function or a variable, as for a `.cu` file with host code only.
    pub is_empty: bool,
    /// Whether it is libcudadevrt in a linked file, which has every target whatever the program was built for.
    pub is_device_runtime: bool,
    /// Whether it has a source file's tile kernels, which nvcc keeps apart. Tile IR then has the place of PTX.
    pub is_tile: bool,
    /// Whether it is among the program's data, and so is loaded only if the program chooses to.
    pub is_data: bool,
    /// The toolkit that made its machine code, where the file shows that.
    pub toolkit: Option<Release>,
}

impl Unit {
    /// Machine code runs on any driver of its toolkit's major version, and on no older one.
    fn add_toolkits_need(&mut self) {
        let Some((major, _)) = self.toolkit else { return };
        for image in self.images.iter_mut().filter(|image| image.target.code == Code::Machine) {
            image.also_needs(Need { driver: (major, 0), cause: NeedCause::MachineCode });
        }
    }
}

/// A part of a file that may be GPU code, and whose targets are not known.
#[derive(Debug, Clone, PartialEq)]
pub enum Unread {
    /// AMD's kpack has moved the code objects to archives, which are looked for at these paths.
    Kpack(Vec<String>),
    /// The file, or a member of it, is LLVM bitcode, as `-flto` makes it.
    Bitcode,
    /// The file, or a member of it, holds only GCC's intermediate code, as its `-flto` makes it.
    GccIr,
    /// A bundle or an offload binary has a version or a compression that is not known here.
    NewerFormat,
    /// An entry is for neither an NVIDIA nor an AMD target that is known here.
    OtherTarget,
    /// The compressed bundles hold more than a file of this size may.
    PastLimit,
}

/// The GPU code in a file.
#[derive(Debug, Default)]
pub struct Found {
    pub cuda: Vec<Unit>,
    /// The targets of each HIP source file.
    pub hip: Vec<Vec<Gfx>>,
    /// Those of `hip` that have yet to go through a device link.
    pub relocatable_hip: Vec<Vec<Gfx>>,
    pub unread: Vec<Unread>,
    /// Whether a source file was compiled with `-enable-tile`, and only for targets that have no tile code.
    pub lacks_tile_code: bool,
    /// Whether it is a program or a shared library.
    pub is_linked: bool,
    /// The major version of the CUDA runtime that it has linked in, or asks the loader for.
    pub cuda_runtime: Option<u32>,
    /// The CPUs of its host code, of which only an archive can have several. `read` leaves this and `run_path` empty.
    pub cpus: BTreeSet<String>,
    /// The directories in which it tells the loader to look for libraries.
    pub run_path: Vec<String>,
}

impl Found {
    fn skip(&mut self, part: Unread) {
        if !self.unread.contains(&part) {
            self.unread.push(part);
        }
    }
}

/// Where in an ELF file GPU code is looked for.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// In the sections that compilers write for it, which is all that a link can lose or mix up.
    Compiled,
    /// In the program's own data too, all of which has to be read.
    WithData,
}

/// What has been found in one file so far, and how much more of it may be unpacked for each purpose.
struct Reader {
    found: Found,
    scope: Scope,
    /// How many fat binaries had no image at all, and were no device link.
    blank_fatbins: usize,
    for_bundles: Allowance,
    for_small_images: Allowance,
    /// A library with thousands of source files has one toolkit, so it is enough to look into the first ones.
    for_toolkits: Allowance,
}

impl Reader {
    fn new(file_size: u64, scope: Scope) -> Self {
        let by_size = || Allowance(file_size.saturating_mul(UNPACKED_PER_BYTE).saturating_add(UNPACKED_AT_LEAST));
        Self {
            found: Found::default(),
            scope,
            blank_fatbins: 0,
            for_bundles: by_size(),
            for_small_images: by_size(),
            for_toolkits: Allowance(UNPACKED_AT_LEAST),
        }
    }
}

/// Reads an object, library, executable, fatbin, cubin, PTX file or HIP bundle.
pub fn read(path: &Path) -> Result<Found> {
    read_path(path, Scope::Compiled)
}

/// `read`, with the PTX and the fat binaries that the file keeps as data, and with its host side.
pub fn read_with_data(path: &Path) -> Result<Found> {
    read_path(path, Scope::WithData)
}

/// `read_with_data` for one of many files. `None` if its format is not one for code. A file that has no `path`, since
/// it is from a wheel, cannot lead to others.
pub fn read_if_built(file: &File, path: Option<&Path>) -> Result<Option<Found>> {
    read_file(file, path, Scope::WithData)
}

fn read_path(path: &Path, scope: Scope) -> Result<Found> {
    let file = open(path)?;
    let found = read_file(&file, Some(path), scope).and_then(|found| found.ok_or_else(other_format));
    found.map_err(|error| error.within(path.display()))
}

fn open(path: &Path) -> Result<File> {
    let action = format!("read {}", path.display());
    // Opening a pipe would wait for a writer.
    if !path.metadata().context(&action)?.is_file() {
        return Err(Error::invalid_input("it is not a regular file").within(path.display()));
    }
    File::open(path).context(&action)
}

fn read_file(file: &File, path: Option<&Path>, scope: Scope) -> Result<Option<Found>> {
    let whole = Span::of_file(file)?;
    let headers = whole.cached();
    let Ok(archive) = ArchiveFile::parse(&headers) else { return read_lone(whole, scope) };

    let mut reader = Reader::new(whole.len(), scope);
    // A thin archive holds only the paths of its members, which start at the archive.
    let mut thin_members = BTreeSet::new();
    for member in archive.members() {
        let member = member.map_err(|error| damaged().caused_by(error))?;
        if !member.is_thin() {
            let (offset, size) = member.file_range();
            read_span(whole.part(offset, size).ok_or_else(damaged)?, &mut reader)?;
        } else if thin_members.insert(member.name()) {
            let path = path.ok_or_else(|| Error::invalid_input("it is a thin archive, whose members are elsewhere"))?;
            let file = open(&path.with_file_name(os(member.name())))?;
            read_span(Span::of_file(&file)?, &mut reader)?;
        }
    }
    Ok(Some(reader.found))
}

/// Reads a file that is in memory and is no archive.
#[cfg_attr(not(fuzzing), allow(dead_code, reason = "only the fuzz targets have a file in memory"))]
pub fn read_one(bytes: &[u8]) -> Result<Found> {
    read_lone(Span::of_bytes(bytes), Scope::WithData)?.ok_or_else(other_format)
}

/// The machine code for the first target of one fat binary.
pub fn first_cubin(fatbin: &[u8]) -> Option<Vec<u8>> {
    fatbin::first_cubin(Span::of_bytes(fatbin))
}

fn read_lone(whole: Span, scope: Scope) -> Result<Option<Found>> {
    let mut reader = Reader::new(whole.len(), scope);
    Ok(read_span(whole, &mut reader)?.then_some(reader.found))
}

/// Returns whether the format is one that can hold GPU code.
fn read_span(whole: Span, reader: &mut Reader) -> Result<bool> {
    let head = whole.head(HEAD_SIZE);
    if cuda_image::is_cut_short(whole, &head) {
        return Err(damaged());
    }
    if let Some(unit) = cuda_image::lone(whole, &head) {
        reader.found.cuda.push(unit);
    } else if head.starts_with(&fatbin::MAGIC) {
        fatbin::read(whole, |_| Stage::Complete, reader).ok_or_else(damaged)?;
    } else if bundle::is_bundle(&head) {
        bundle::read(whole, reader).ok_or_else(damaged)?;
    } else if head.starts_with(&offloading::MAGIC) {
        offloading::read(whole, false, reader).ok_or_else(damaged)?;
    } else if head.starts_with(&object::elf::ELFMAG) {
        elf::read(whole, reader).ok_or_else(damaged)?;
    } else if head.starts_with(BITCODE_MAGIC) {
        reader.found.skip(Unread::Bitcode);
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn damaged() -> Error {
    Error::invalid_input("it is cut short or damaged")
}

fn other_format() -> Error {
    Error::invalid_input("it is not an object, library, executable, fatbin, cubin, PTX or HIP bundle")
}
