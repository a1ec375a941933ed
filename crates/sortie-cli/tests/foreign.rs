//! `sortie devices`, `inspect` and `run`, as a user starts them.

use std::fs;
use std::process::Command;

use npyz::{NpyFile, Order, WriteOptions, WriterBuilder};
use sortie::Device;
use sortie::foreign::Language;
use tempfile::TempDir;

const OPENCL: &str = "typedef struct { float x, y; } Pair;
__kernel void scale(__global float* y, __global const float* x, float2 a, __global Pair* p) {
    size_t i = get_global_id(0);
    y[i] += a.x * x[i] + a.y + EXTRA + (p ? p[0].y : 0);
}";

const CUDA: &str = "struct Pair { float x, y; };
__global__ void scale(float* y, const float* x, float2 a, Pair* p) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += a.x * x[i] + a.y + EXTRA + (p ? p[0].y : 0);
}";

struct Folder(TempDir);

impl Folder {
    /// What the command prints: `Ok` if it succeeds.
    fn sortie(&self, line: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sortie"));
        let output = command
            .current_dir(&self.0)
            .args(line.split(' '))
            .output()
            .unwrap();
        match output.status.code() {
            Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
            Some(1 | 2) => Err(String::from_utf8(output.stderr).unwrap()),
            _ => panic!("{line}: {output:?}"),
        }
    }

    fn save<T: npyz::Serialize>(&self, name: &str, ty: &str, order: Order, items: [T; 6]) {
        let file = fs::File::create(self.0.path().join(name)).unwrap();
        let options = WriteOptions::new().dtype(npyz::DType::Plain(ty.parse().unwrap()));
        let mut writer = options
            .order(order)
            .shape(&[3, 2])
            .writer(file)
            .begin_nd()
            .unwrap();
        writer.extend(items).and_then(|()| writer.finish()).unwrap();
    }

    fn load(&self, name: &str) -> (Vec<u64>, Vec<f32>) {
        let file = NpyFile::new(fs::File::open(self.0.path().join(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }
}

/// Runs a check for each language that a device takes, with the name of its file.
fn for_each_language(check: impl Fn(&Folder, &str)) {
    for (language, file, text) in [
        (Language::OpenCl, "k.cl", OPENCL),
        (Language::Cuda, "k.cu", CUDA),
    ] {
        if Device::best_for(language).is_ok() {
            let folder = Folder(tempfile::tempdir().unwrap());
            fs::write(folder.0.path().join(file), text).unwrap();
            folder.save("x.npy", "<f4", Order::C, [1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
            check(&folder, file);
        }
    }
}

#[test]
fn devices_are_listed_as_json() {
    let text = Folder(tempfile::tempdir().unwrap())
        .sortie("devices --json")
        .unwrap();
    let devices: Vec<serde_json::Value> = serde_json::from_str(&text).unwrap();
    assert_eq!(devices[0]["name"], "cpu");
    assert_eq!(devices.len(), Device::survey().0.len());
}

#[test]
fn inspect_prints_signatures_and_build_errors() {
    for_each_language(|folder, file| {
        let text = folder.sortie(&format!("inspect {file} -D EXTRA")).unwrap();
        assert!(
            text.starts_with("scale(") && text.contains("const float* x"),
            "{text}"
        );
        let empty = format!("empty-{}", file.to_uppercase());
        fs::write(folder.0.path().join(&empty), "\r").unwrap();
        let message = folder.sortie(&format!("inspect {empty}")).unwrap_err();
        assert!(message.contains("has no kernel"), "{message}");
        assert!(text.contains("8 bytes (not checked"), "{text}");
        assert!(
            folder
                .sortie(&format!("inspect {file}"))
                .unwrap_err()
                .contains("EXTRA")
        );
    });
}

#[test]
fn run_reads_arrays_however_they_were_saved() {
    for_each_language(|folder, file| {
        folder.save(
            "big.npy",
            ">f4",
            Order::C,
            [1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0],
        );
        folder.save(
            "f.npy",
            "<f4",
            Order::Fortran,
            [1.0_f32, 3.0, 5.0, 2.0, 4.0, 6.0],
        );
        let run = format!("run {file} scale -D EXTRA=100 --global 6 --arg a=2,0.5 --out y=y.npy");
        for x in ["x", "big", "f"] {
            let line = format!("{run} --arg y=zeros:6 --arg x=@{x}.npy --arg p=null --repeat 3");
            assert!(folder.sortie(&line).unwrap().contains(" ms"));
            let expected = vec![102.5, 104.5, 106.5, 108.5, 110.5, 112.5];
            assert_eq!(folder.load("y.npy"), (vec![6], expected));
        }
        folder
            .sortie(&format!(
                "{run} --arg y=@f.npy --arg x=zeros:6 --arg p=@x.npy"
            ))
            .unwrap();
        let expected = vec![103.5, 104.5, 105.5, 106.5, 107.5, 108.5];
        assert_eq!(folder.load("y.npy"), (vec![3, 2], expected));
    });
}

#[test]
fn a_source_in_utf_16_is_named_as_such() {
    let folder = Folder(tempfile::tempdir().unwrap());
    let bytes = Vec::from_iter(CUDA.encode_utf16().flat_map(u16::to_le_bytes));
    fs::write(folder.0.path().join("k.cu"), bytes).unwrap();
    let said = folder.sortie("inspect k.cu").unwrap_err();
    assert!(said.contains("save it as UTF-8"), "{said}");
}

#[test]
fn a_failed_run_says_why_and_leaves_no_file() {
    for_each_language(|folder, file| {
        folder.save("doubles.npy", "<f8", Order::C, [0.0_f64; 6]);
        let whole = fs::read(folder.0.path().join("x.npy")).unwrap();
        fs::write(folder.0.path().join("cut.npy"), &whole[..whole.len() - 1]).unwrap();
        let deep = [b"\x93NUMPY\x01\x00\x50\x00", &[b'['; 80][..]].concat();
        fs::write(folder.0.path().join("deep.npy"), deep).unwrap();
        let good = format!(
            "run {file} scale -D EXTRA=100 --global 6 --arg y=zeros:6 --arg x=@x.npy --arg a=1,2 \
             --arg p=zeros:1 --out y=y.npy --out p=p.npy"
        );
        let cases = [
            ("@x.npy", "@doubles.npy", "buffer of f64"),
            ("@x.npy", "@cut.npy", "cut.npy: its 23 bytes"),
            ("@x.npy", "@deep.npy", "over 8 deep"),
            ("@x.npy", &format!("@{file}"), "not a .npy file"),
            ("@x.npy", "@absent.npy", "absent.npy"),
            ("@x.npy", "3", "give it @FILE.npy"),
            ("zeros:6", "zeros:6:int32", "buffer of i32"),
            ("zeros:6", "zeros:0xffffffffffffffff", "out of memory"),
            ("a=1,2", "a=1", "got a value of f32"),
            ("a=1,2", "a=1,1e99", "`1e99` is not"),
            ("--arg a=1,2 ", "", "float2 a` wants"),
            ("--global 6", "--global 6 --local 4", "do not divide"),
            ("--global 6", "--global 6 --local 2,1", "as many dimensions"),
            ("p=p.npy", "a=a.npy", "--out a"),
            ("p=p.npy", "p=absent/p.npy", "cannot write absent/p.npy"),
        ];
        let files = || folder.0.path().read_dir().unwrap().count();
        let before = files();
        for (old, new, reason) in cases {
            let message = folder.sortie(&good.replace(old, new)).unwrap_err();
            assert!(message.contains(reason), "{new}: {message}");
            assert_eq!(files(), before, "{new}");
        }
        folder.sortie(&good).unwrap();
        assert_eq!(files(), before + 2);
    });
}
