//! Compiled kernels on disk.
//!
//! An entry is a file named for the hash of all that went into it, holding a checksum and then the
//! binary. It appears by a rename, so processes need no lock. Any failure only costs a compile.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Instant, SystemTime};
use std::{io, process};

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::settings::SETTINGS;
use crate::{Result, log, profile};

const EXTENSION: &str = "kernel";
/// The most bytes in the folder. The entries that were used longest ago go first.
const LIMIT: u64 = 256 << 20;

pub(crate) static CACHE: LazyLock<Cache> =
    LazyLock::new(|| Cache::new(SETTINGS.cache.clone(), LIMIT));

pub(crate) struct Cache {
    folder: Option<PathBuf>,
    limit: u64,
    /// The bytes that this process has stored, which also makes its temporary names differ.
    stored: AtomicU64,
}

impl Cache {
    fn new(folder: Option<PathBuf>, limit: u64) -> Self {
        Self {
            folder,
            limit,
            stored: AtomicU64::new(0),
        }
    }

    /// What `load` makes of the binary for `key`. If there is none, or `load` refuses it, what
    /// `build` gives, whose binary is stored if it has a key.
    pub fn get<T>(
        &self,
        name: &str,
        key: Option<&[&[u8]]>,
        load: impl FnOnce(&[u8]) -> Result<T>,
        build: impl FnOnce() -> Result<(T, Vec<u8>)>,
    ) -> Result<T> {
        let path = key.and_then(|key| self.path(key));
        let binary = path.as_deref().and_then(read);
        if let Some(Ok(loaded)) = binary.as_deref().map(load) {
            log::note(format_args!("found {name} in the cache"));
            return Ok(loaded);
        }
        let start = Instant::now();
        let (built, binary) = profile::on_host("compile", name, build)?;
        log::note(format_args!("compiled {name} in {:.0?}", start.elapsed()));
        if let Some(Err(error)) = path.map(|path| self.store(&path, &binary)) {
            log::note(format_args!("cannot keep {name} in the cache: {error}"));
        }
        Ok(built)
    }

    fn path(&self, key: &[&[u8]]) -> Option<PathBuf> {
        let mut hash = Xxh3::new();
        for part in [env!("CARGO_PKG_VERSION").as_bytes()].iter().chain(key) {
            hash.update(&(part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        let name = format!("{:032x}.{EXTENSION}", hash.digest128());
        Some(self.folder.as_ref()?.join(name))
    }

    fn store(&self, path: &Path, binary: &[u8]) -> io::Result<()> {
        let folder = path.parent().expect("an entry is in the folder");
        fs::create_dir_all(folder)?;
        let entry = [&xxh3_128(binary).to_le_bytes(), binary].concat();
        let before = self.stored.fetch_add(entry.len() as u64, Ordering::Relaxed);
        let temporary = path.with_extension(format!("{}-{before}.{EXTENSION}", process::id()));
        let written = fs::write(&temporary, &entry).and_then(|()| fs::rename(&temporary, path));
        written.inspect_err(|_| drop(fs::remove_file(&temporary)))?;
        // Listing the folder is slow, so it is done at first, and after each sixteenth of the limit.
        let step = self.limit / 16;
        if before == 0 || before / step != (before + entry.len() as u64) / step {
            prune(folder, self.limit - step)?;
        }
        Ok(())
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let entry = fs::read(path).ok()?;
    let (sum, binary) = entry.split_first_chunk()?;
    // If the time of use cannot be noted, the entry merely goes sooner.
    let file = File::options().write(true).open(path);
    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    (u128::from_le_bytes(*sum) == xxh3_128(binary)).then(|| binary.to_vec())
}

/// Removes the oldest entries beyond `limit` bytes. Other files in the folder are left alone.
fn prune(folder: &Path, limit: u64) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.filter_map(|entry| {
        let path = entry.ok()?.path();
        let hash = path.file_prefix()?.to_str()?;
        let ours = hash.len() == 32 && path.extension()? == EXTENSION;
        let metadata = ours.then(|| path.metadata().ok())??;
        Some((metadata.modified().ok()?, metadata.len(), path))
    });
    let mut entries = Vec::from_iter(entries);
    entries.sort();
    let mut total = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        total += bytes;
        if total > limit {
            // Another process may have removed it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    /// The binary for a key, and whether it had to be built.
    fn get(cache: &Cache, key: &[&str]) -> (Vec<u8>, bool) {
        let binary = key.join("/").repeat(100).into_bytes();
        let key = Vec::from_iter(key.iter().map(|part| part.as_bytes()));
        let load = |binary: &[u8]| Ok((binary.to_vec(), false));
        let build = || Ok(((binary.clone(), true), binary.clone()));
        let got = cache.get("test", Some(&key), load, build).unwrap();
        assert_eq!(got.0, binary);
        got
    }

    fn files(folder: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(folder).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn every_part_of_the_key_counts() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path().join("new")), LIMIT);
        let keys = [["ab", "c"], ["a", "bc"], ["ab", "d"]];
        assert!(keys.iter().all(|key| get(&cache, key).1));
        assert!(keys.iter().all(|key| !get(&cache, key).1));
    }

    #[test]
    fn a_damaged_or_refused_entry_is_rebuilt() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path().into()), LIMIT);
        get(&cache, &["key"]);
        let path = &files(folder.path())[0];
        let whole = fs::read(path).unwrap();
        for damaged in [&[][..], &whole[..20], &[&whole[..], b"x"].concat()] {
            fs::write(path, damaged).unwrap();
            assert!(get(&cache, &["key"]).1);
            assert!(!get(&cache, &["key"]).1);
        }
        let refuse = |_: &[u8]| Err(Error::InvalidArgument("stale".into()));
        let got = cache.get("test", Some(&[b"key"]), refuse, || Ok((7, Vec::new())));
        assert_eq!(got, Ok(7));
    }

    #[test]
    fn an_unwritable_folder_only_costs_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::new(Some(file.path().join("below-a-file")), LIMIT);
        assert!(get(&cache, &["key"]).1 && get(&cache, &["key"]).1);
    }

    #[test]
    fn eight_processes_share_a_folder_and_may_be_killed_as_they_write() {
        const VARIABLE: &str = "SORTIE_TEST_WRITER";
        // Only half of the entries fit, so that the writing never ends.
        let open = |folder: &Path| Cache::new(Some(folder.into()), 2 << 20);
        let round = |cache: &Cache| {
            (10..30).for_each(|key| drop(get(cache, &[&key.to_string().repeat(1000)])))
        };
        if let Some(folder) = crate::settings::path(VARIABLE) {
            let (cache, start) = (open(&folder), Instant::now());
            while start.elapsed().as_secs() < 60 {
                round(&cache);
                fs::write(folder.join(process::id().to_string()), "").unwrap();
            }
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let mut command = process::Command::new(std::env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact"]);
        command
            .env(VARIABLE, folder.path())
            .stdout(process::Stdio::null());
        for mut writer in [(); 8].map(|()| command.spawn().unwrap()) {
            let busy = folder.path().join(writer.id().to_string());
            while !busy.exists() && writer.try_wait().unwrap().is_none() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            assert_eq!(writer.try_wait().unwrap(), None);
            writer.kill().and_then(|()| writer.wait()).unwrap();
        }
        round(&open(folder.path()));
        let sizes = files(folder.path()).into_iter();
        assert!(
            sizes
                .map(|path| path.metadata().unwrap().len())
                .sum::<u64>()
                <= 2 << 20
        );
    }

    #[test]
    fn the_folder_stays_bounded_under_many_writers() {
        let folder = tempfile::tempdir().unwrap();
        let other = folder.path().join("notes.kernel");
        fs::write(&other, "").unwrap();
        let cache = Cache::new(Some(folder.path().into()), 16_000);
        let fill = || (100..300).for_each(|key| drop(get(&cache, &[&key.to_string()])));
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(fill))));
        get(&cache, &["long enough to prune"]);
        let sizes = files(folder.path()).into_iter();
        let total: u64 = sizes.map(|path| path.metadata().unwrap().len()).sum();
        assert!((8_000..=16_000).contains(&total), "{total}");
        assert!(other.exists());
    }
}
