//! `sortie pow`: hashes, checks and searches with CryptoNight and RandomX.

mod table;

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use sortie::Device;
use sortie_pow::{Algorithm, Error, Function, Hasher, Mode, Verdict};

/// Work that ends sooner shows no progress.
const QUIET: Duration = Duration::from_secs(2);
/// What a shell gives for a command that Ctrl-C ended.
const INTERRUPTED_STATUS: i32 = 130;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static FINISHED: AtomicU64 = AtomicU64::new(0);

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
    /// Where to run, such as cpu or cuda:0 [default: what suits the job]
    #[arg(long, global = true)]
    device: Option<String>,
    /// Whether RandomX stores its dataset (fast) or computes each item (light) [default: what suits the job]
    #[arg(long, global = true, value_parser = PossibleValuesParser::new(["light", "fast"])
        .map(|mode| if mode == "fast" { Mode::Fast } else { Mode::Light }))]
    mode: Option<Mode>,
    /// The most hashes under way at once [default: what fits the device]
    #[arg(long, global = true, value_name = "N")]
    batch: Option<NonZeroUsize>,
    /// The launches that a loop is cut into; more keep a display responsive
    #[arg(long, global = true, value_name = "N")]
    slices: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Action {
    /// Print the hash of an input
    Hash {
        #[command(flatten)]
        function: Named,
        /// The input, in hex
        #[arg(value_name = "INPUT_HEX")]
        input: String,
    },
    /// Check the rows of a table, and name each that fails
    ///
    /// Tabs part the columns, and a line above the rows names them: algo, input and hash, and if need be
    /// key, height and difficulty.
    Verify {
        #[arg(value_name = "FILE.tsv")]
        file: PathBuf,
    },
    /// Print each nonce of a range whose hash meets a difficulty, with the hash
    Search {
        #[command(flatten)]
        function: Named,
        /// The hashing blob, which holds the nonce at byte 39 (147 for rx/yada)
        #[arg(long, value_name = "HEX")]
        blob: String,
        /// The number whose product with the hash must be below 2^256
        #[arg(long, value_name = "N")]
        difficulty: u128,
        /// The nonces; TO is left out, and may be 4294967296
        #[arg(long, value_name = "FROM..TO", value_parser = range)]
        nonces: Range<u64>,
    },
}

#[derive(Args)]
struct Named {
    /// The algorithm, such as cn/0, cn/r, rx/0 or rx/2
    #[arg(long, value_name = "A")]
    algo: Algorithm,
    /// The key, for RandomX
    #[arg(long, value_name = "HEX")]
    key: Option<String>,
    /// The block's height, for cn/r
    #[arg(long, value_name = "N")]
    height: Option<u64>,
}

impl Named {
    fn function(&self) -> Result<Function> {
        let mut function = Function::new(self.algo);
        if let Some(key) = &self.key {
            function = function.key(&bytes("the key", key)?);
        }
        Ok(self.height.into_iter().fold(function, Function::height))
    }
}

fn range(text: &str) -> Result<Range<u64>> {
    let (from, to) = text.split_once("..").context("write it as FROM..TO")?;
    Ok(from.parse()?..to.parse()?)
}

fn bytes(what: &str, text: &str) -> Result<Vec<u8>> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    hex::decode(digits.unwrap_or(text))
        .map_err(|error| anyhow!("{what} is not hex: {}", error.to_string().to_lowercase()))
}

/// A hasher that shows its progress on a terminal, and stops at Ctrl-C.
fn hasher(options: &Options, bar: ProgressBar) -> Result<Hasher> {
    let mut hasher = Hasher::new();
    hasher.settings.device = options.device.as_deref().map(Device::open).transpose()?;
    hasher.settings.mode = options.mode;
    (hasher.settings.batch, hasher.settings.slices) = (options.batch, options.slices);
    ctrlc::set_handler(|| {
        // The second does not wait for the launch that is running.
        if INTERRUPTED.swap(true, Relaxed) {
            std::process::exit(INTERRUPTED_STATUS);
        }
    })?;
    bar.set_style(ProgressStyle::with_template(
        "{wide_bar} {human_pos}/{human_len} hashes, {eta} left",
    )?);
    let start = Instant::now();
    hasher.watch(move |progress| {
        FINISHED.store(progress.finished, Relaxed);
        if start.elapsed() > QUIET {
            bar.set_length(progress.total);
            bar.set_position(progress.done);
        }
        if INTERRUPTED.load(Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    Ok(hasher)
}

fn verify(hasher: &mut Hasher, file: &Path, bar: &ProgressBar, out: &mut dyn Write) -> Result<()> {
    let rows = table::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let (total, mut failures, mut lines, mut claims) =
        (rows.len(), Vec::new(), Vec::new(), Vec::new());
    for (line, claim) in rows {
        match claim {
            Ok(claim) => _ = (lines.push(line), claims.push(claim)),
            Err(error) => failures.push((line, format!("{error:#}"))),
        }
    }
    let verdicts = hasher.verify(&claims)?;
    bar.finish_and_clear();
    for ((line, claim), verdict) in lines.into_iter().zip(&claims).zip(verdicts) {
        failures.push((
            line,
            match verdict {
                Verdict::Valid => continue,
                Verdict::WrongHash(hash) => format!(
                    "the hash is {}, not {}",
                    hex::encode(hash),
                    hex::encode(claim.hash)
                ),
                Verdict::TooWeak => "the hash is right, but does not meet the difficulty".into(),
                Verdict::Malformed(error) => error.to_string(),
            },
        ));
    }
    failures.sort();
    // A reader that leaves early must not turn a failure into a success.
    let printed = failures
        .iter()
        .try_for_each(|(line, why)| writeln!(out, "line {line}: {why}"));
    if !failures.is_empty() {
        bail!("{} of {total} rows failed", failures.len());
    }
    Ok(printed.and_then(|()| writeln!(out, "{total} of {total} rows passed"))?)
}

fn act(options: &Options, bar: &ProgressBar, out: &mut dyn Write) -> Result<()> {
    let mut hasher = hasher(options, bar.clone())?;
    match &options.action {
        Action::Hash { function, input } => {
            let hash = hasher.hash(&function.function()?, &bytes("the input", input)?)?;
            bar.finish_and_clear();
            Ok(writeln!(out, "{}", hex::encode(hash))?)
        }
        Action::Verify { file } => verify(&mut hasher, file, bar, out),
        Action::Search {
            function,
            blob,
            difficulty,
            nonces,
        } => {
            let (function, blob, mut written) =
                (function.function()?, bytes("the blob", blob)?, Ok(()));
            hasher.search(
                &function,
                &blob,
                *difficulty,
                nonces.clone(),
                |nonce, hash| {
                    written = bar.suspend(|| writeln!(out, "{nonce} {}", hex::encode(hash)));
                    if written.is_ok() {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                },
            )?;
            Ok(written?)
        }
    }
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let bar = ProgressBar::no_length();
    let result = act(options, &bar, out);
    bar.finish_and_clear();
    match (
        result.as_ref().err().and_then(anyhow::Error::downcast_ref),
        &options.action,
    ) {
        (Some(Error::Stopped), Action::Search { nonces, .. }) => {
            let next = nonces.start + FINISHED.load(Relaxed);
            eprintln!("stopped; go on with --nonces {next}..{}", nonces.end);
        }
        (Some(Error::Stopped), _) => eprintln!("stopped"),
        (Some(error @ Error::MissingKey(_)), _) => bail!("{error}: give it with --key"),
        (Some(error @ Error::MissingHeight(_)), _) => bail!("{error}: give it with --height"),
        _ => return result,
    }
    out.flush()?;
    std::process::exit(INTERRUPTED_STATUS)
}
