//! The binary cache: a hit behaves as a build does, and nothing stale or damaged is used.

use std::{
    env,
    fs::{self, File},
    hash::{DefaultHasher, Hasher},
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use cl::{ErrorKind, Program, ProgramBuilder, Queue};
use cl_tests::{Child, Driver, assert_error, queue, require, rng, under_wine};

use crate::programs::{SEVEN, VALUE, answer};

/// The variable that names the user's folder for caches.
const USERS_CACHE: &str = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };

fn is_cached_for() -> bool {
    Driver::current() == Driver::Intel
}

/// Runs `body` in a process whose cache is an empty folder.
fn with_cache(body: impl FnOnce(&Queue, &Path) -> cl::Result<()>) {
    require!(is_cached_for(), "the cache is not used for this driver");
    let folder = tempfile::tempdir().unwrap();
    Child::new().env("OPENCL_CACHE", folder.path()).run(|| body(&queue(), &cache_folder()));
}

fn cache_folder() -> PathBuf {
    env::var_os("OPENCL_CACHE").unwrap().into()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Builds, and gives whether that was a hit and what the kernel answers.
fn outcome(queue: &Queue, builder: &ProgramBuilder) -> cl::Result<(bool, i32)> {
    let program = builder.build()?;
    Ok((program.is_from_cache(), answer(queue, &program)?))
}

fn seven(queue: &Queue) -> cl::Result<(bool, i32)> {
    outcome(queue, &Program::builder(queue.context()).source(SEVEN))
}

#[test]
fn a_hit_has_the_same_checks_log_and_source() {
    with_cache(|queue, _| {
        let source = format!("#warning mind the gap\n__attribute__((vec_type_hint(int))) {SEVEN}");
        let floats = queue.zeros::<f32>(1)?;
        let behaviour = |program: &Program| {
            let kernel = program.kernel("answer")?;
            assert_eq!(
                (kernel.arg_name(0)?, kernel.attributes()?),
                ("x".into(), "vec_type_hint(int)".into())
            );
            // SAFETY: it is refused.
            let mistaken = unsafe { queue.launch(&kernel, 1, (&floats,)) };
            let error = assert_error(mistaken, ErrorKind::Argument, &["int", "f32"]).to_string();
            cl::Result::Ok((
                error,
                program.build_logs().to_vec(),
                program.source()?,
                answer(queue, program)?,
            ))
        };
        let (first, second) = (queue.context().build(&source)?, queue.context().build(&source)?);
        assert!(!first.is_from_cache() && second.is_from_cache());
        assert_eq!(behaviour(&first)?, behaviour(&second)?);
        Ok(())
    });
}

#[test]
fn a_hit_knows_the_typedefs() {
    with_cache(|queue, _| {
        let source = "typedef float real; kernel void k(real v) {}";
        queue.context().build(source)?;
        let program = queue.context().build(source)?;
        assert!(program.is_from_cache());
        assert_eq!(program.kernel_names()?, ["k"]);
        // SAFETY: it is refused.
        let mistaken = unsafe { queue.launch(&program.kernel("k")?, 1, (1,)) };
        assert_error(mistaken, ErrorKind::Argument, &["`real` is `float`", "i32"]);
        Ok(())
    });
}

#[test]
fn a_changed_define_option_or_header_is_a_miss() {
    with_cache(|queue, folder| {
        let start = || Program::builder(queue.context());
        let including = || start().source("#include \"outer.h\"").source(VALUE);
        fs::write(folder.join("outer.h"), "#include \"inner.h\"").unwrap();
        for value in [1, 2] {
            let define = format!("#define VALUE {value}");
            fs::write(folder.join("inner.h"), &define).unwrap();
            for builder in [
                start().source(VALUE).define("VALUE", value),
                start().source(VALUE).option(format!("-D VALUE={value}")),
                including().header("outer.h", &define),
                including().option(format!("-I {}", folder.display())),
                start().source("#\u{a0}include <inner.h>").source(VALUE).include_dir(folder),
                start()
                    .define("H", "<inner.h>")
                    .source("#include H")
                    .source(VALUE)
                    .include_dir(folder),
            ] {
                assert_eq!(outcome(queue, &builder)?, (false, value));
                assert_eq!(outcome(queue, &builder)?, (true, value));
            }
        }
        Ok(())
    });
}

#[test]
fn an_include_that_the_compiler_does_not_reach_is_no_obstacle() {
    with_cache(|queue, _| {
        for first in ["// Paste this in with #include.", "#ifdef NO\n#include <no.h>\n#endif"] {
            let builder = Program::builder(queue.context()).source(first).source(SEVEN);
            assert_eq!(
                [outcome(queue, &builder)?, outcome(queue, &builder)?],
                [(false, 7), (true, 7)]
            );
        }
        Ok(())
    });
}

#[test]
fn a_build_whose_inputs_cannot_be_known_is_not_cached() {
    require!(!under_wine(), "Wine's driver cannot open a path with a drive letter");
    with_cache(|queue, folder| {
        let headers = tempfile::tempdir().unwrap();
        fs::write(headers.path().join("value.h"), "#define VALUE 4").unwrap();
        let start = |first: &str| Program::builder(queue.context()).source(first).source(VALUE);
        for builder in [
            start("#import \"value.h\"").include_dir(headers.path()),
            start("#define VALUE 4").option("-g"),
            start("#define VALUE (sizeof(__TIME__) - 5)"),
        ] {
            assert_eq!(outcome(queue, &builder)?, (false, 4));
        }
        assert_eq!(files(folder), [] as [PathBuf; 0]);
        Ok(())
    });
}

#[test]
fn a_damaged_entry_is_replaced() {
    with_cache(|queue, folder| {
        seven(queue)?;
        let entry = files(folder).remove(0);
        let whole = fs::read(&entry).unwrap();
        let mut flipped = whole.clone();
        flipped[rng().usize(whole.len() / 2..whole.len())] ^= 1;
        for damaged in [&whole[..0], &whole[..whole.len() / 2], &whole[..whole.len() - 1], &flipped]
        {
            fs::write(&entry, damaged).unwrap();
            assert_eq!((seven(queue)?, seven(queue)?), ((false, 7), (true, 7)));
        }
        Ok(())
    });
}

/// Changes the first `old` in the folder's one entry, and makes its checksum right again.
fn forge(folder: &Path, old: &[u8]) {
    let entry = files(folder).remove(0);
    let mut bytes = fs::read(&entry).unwrap();
    bytes.truncate(bytes.len() - 8);
    let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[start..][..old.len()].fill(b'?');
    let mut hasher = DefaultHasher::new();
    hasher.write(&bytes);
    bytes.extend(hasher.finish().to_le_bytes());
    fs::write(entry, bytes).unwrap();
}

#[test]
fn an_entry_of_another_driver_version_is_a_miss() {
    with_cache(|queue, folder| {
        seven(queue)?;
        // Forging alone causes no miss: the key does not hold the parameter's type.
        forge(folder, b"int*");
        assert!(queue.context().build(SEVEN)?.is_from_cache());
        forge(folder, queue.device().driver_version()?.as_bytes());
        assert_eq!(seven(queue)?, (false, 7));
        Ok(())
    });
}

#[test]
fn a_binary_that_the_driver_refuses_is_built_again() {
    with_cache(|queue, folder| {
        let binary = queue.context().build(SEVEN)?.binaries()?.remove(0);
        forge(folder, &binary.bytes);
        assert_eq!((seven(queue)?, seven(queue)?), ((false, 7), (true, 7)));
        Ok(())
    });
}

#[test]
fn the_folder_is_bounded_and_only_our_files_go() {
    with_cache(|queue, folder| {
        // Sparse files. The first is what a process leaves that is killed while it writes.
        let names = ["0.clbin-part", "1.clbin", "2.clbin", "holiday.jpg"];
        for (age, name) in [4, 3, 2, 9].into_iter().zip(names) {
            let file = File::create(folder.join(name)).unwrap();
            file.set_len(200 << 20).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age * 60)).unwrap();
        }
        assert_eq!((seven(queue)?, seven(queue)?), ((false, 7), (true, 7)));
        assert_eq!(names.map(|name| folder.join(name).exists()), [false, false, true, true]);
        Ok(())
    });
}

#[test]
fn processes_and_threads_share_a_folder() {
    require!(is_cached_for(), "the cache is not used for this driver");
    let folder = tempfile::tempdir().unwrap();
    let child = || Child::new().env("OPENCL_CACHE", folder.path());
    let racers = [(); 3].map(|()| {
        child().spawn(|| {
            let racers = [(); 2].map(|()| thread::spawn(|| seven(&queue())));
            racers
                .into_iter()
                .try_for_each(|racer| racer.join().unwrap().map(|r| assert_eq!(r.1, 7)))
        })
    });
    racers.into_iter().for_each(|racer| racer.join());
    child().run(|| {
        assert_eq!((files(&cache_folder()).len(), seven(&queue())?), (1, (true, 7)));
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn a_process_that_is_killed_while_it_writes_leaves_no_entry() {
    use std::os::unix::process::ExitStatusExt;

    const WRITTEN: u64 = 1000;
    require!(is_cached_for(), "the cache is not used for this driver");
    let folder = tempfile::tempdir().unwrap();
    let child = || Child::new().env("OPENCL_CACHE", folder.path());
    let victim = child().spawn(|| {
        let queue = queue();
        // The system kills a process at the very byte that would make a file too large.
        for (resource, most) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_FSIZE, WRITTEN)] {
            let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
            // SAFETY: the limit is valid, and so is the default action for a signal.
            unsafe {
                libc::signal(libc::SIGXFSZ, libc::SIG_DFL);
                assert_eq!(libc::setrlimit(resource, &limit), 0);
            }
        }
        seven(&queue).map(drop)
    });
    if let Some(ended) = victim.wait() {
        assert_eq!(ended.status.signal(), Some(libc::SIGXFSZ), "{ended:?}");
        let [torn] = &files(folder.path())[..] else { panic!("{:?}", files(folder.path())) };
        assert_eq!(fs::metadata(torn).unwrap().len(), WRITTEN);
        assert_ne!(torn.extension().unwrap(), "clbin");
    }
    child().run(|| {
        assert_eq!((seven(&queue())?, seven(&queue())?), ((false, 7), (true, 7)));
        Ok(())
    });
}

#[test]
fn a_cache_that_is_off_or_unwritable_only_costs_time() {
    let (home, file) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    require!(is_cached_for(), "the cache is not used for this driver");
    for cache in [Path::new("off"), &file.path().join("below a file")] {
        Child::new().env("OPENCL_CACHE", cache).env(USERS_CACHE, home.path()).run(|| {
            assert_eq!((seven(&queue())?, seven(&queue())?), ((false, 7), (false, 7)));
            Ok(())
        });
    }
    assert!(!home.path().join("rust-cl").exists());
}

#[test]
#[cfg(any(target_os = "linux", windows))]
fn by_default_it_is_in_the_users_cache_folder_where_it_pays() {
    let home = tempfile::tempdir().unwrap();
    Child::new()
        .env_remove("OPENCL_CACHE")
        .env(USERS_CACHE, home.path())
        .run(|| queue().context().build(SEVEN).map(drop));
    assert_eq!(home.path().join("rust-cl").exists(), is_cached_for());
}
