//! Runs part of a test in a process of its own.

use std::{
    cell::Cell,
    env,
    ffi::OsStr,
    fs,
    io::{self, Write},
    process::{self, Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

use tempfile::NamedTempFile;

use crate::{Driver, Servers, environment};

/// In a child: which of the test's bodies to run, counting from 0.
const WHICH_BODY: &str = "CL_TEST_CHILD";
const RETURNED: &str = "[the body returned]";

thread_local! {
    static BODIES_SEEN: Cell<usize> = const { Cell::new(0) };
}

/// A new process for a test's body, with its own environment and its own first OpenCL call.
///
/// The child runs the test again from its top, passes over the bodies of earlier children, runs
/// its own, and exits. So code before the body runs in both processes: pass the child what may
/// differ, such as a temporary folder, with [`Child::env`].
#[derive(Debug)]
#[must_use]
pub struct Child {
    command: Command,
    limit: Duration,
    /// How many it gets on the remote driver.
    servers: usize,
}

/// A child that was started.
#[derive(Debug)]
#[must_use]
pub struct Running(Option<(process::Child, NamedTempFile, Servers)>);

/// How a child ended.
#[derive(Debug)]
pub struct Ended {
    /// Its exit status.
    pub status: ExitStatus,
    /// What it printed, to either stream.
    pub output: String,
}

impl Child {
    /// A child with this process's environment, and a minute to live.
    pub fn new() -> Self {
        let mut command =
            environment::command(env::current_exe().expect("the test program has a path"));
        command.args([&crate::test_name(), "--exact", "--nocapture", "--include-ignored"]);
        Self { command, limit: Duration::from_secs(60), servers: 1 }
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Gives it a platform with two devices: PoCL's CPU twice, or two servers.
    pub fn two_devices(self) -> Self {
        match Driver::current() {
            Driver::Remote => Self { servers: 2, ..self },
            Driver::Pocl3 => self.env("POCL_DEVICES", "pthread pthread"),
            _ => self.env("POCL_DEVICES", "cpu cpu"),
        }
    }

    /// Unsets an environment variable.
    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Sets the time after which the child aborts.
    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Runs `body` in the child, and asserts that it returns `Ok` and the process exits cleanly.
    #[track_caller]
    pub fn run(self, body: impl FnOnce() -> cl::Result<()>) {
        self.spawn(body).join();
    }

    /// Starts `body` in the child.
    pub fn spawn(mut self, body: impl FnOnce() -> cl::Result<()>) -> Running {
        let index = BODIES_SEEN.replace(BODIES_SEEN.get() + 1).to_string();
        match env::var(WHICH_BODY) {
            Ok(wanted) if wanted == index => be_the_child(self.limit, body),
            Ok(_) => Running(None),
            Err(_) => Running(Some(self.start(&index).expect("a child process starts"))),
        }
    }

    /// Whether this process is a child, for set-up that only the parent should do.
    #[must_use]
    pub fn is_this_process() -> bool {
        env::var_os(WHICH_BODY).is_some()
    }

    fn start(&mut self, index: &str) -> io::Result<(process::Child, NamedTempFile, Servers)> {
        self.command.envs(Driver::for_child());
        let has_own_devices = self.command.get_envs().any(|(name, _)| name == "POCL_DEVICES");
        let servers = match has_own_devices {
            true => Servers::default(),
            false => Servers::start_for(&mut self.command, self.servers),
        };
        let log = NamedTempFile::new()?;
        self.command.stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?);
        Ok((self.command.env(WHICH_BODY, index).stdin(Stdio::null()).spawn()?, log, servers))
    }
}

impl Default for Child {
    fn default() -> Self {
        Self::new()
    }
}

impl Running {
    /// Waits, and asserts that the body returned `Ok` and the process exited cleanly.
    #[track_caller]
    pub fn join(self) {
        if let Some(Ended { status, output }) = self.wait() {
            let passed = status.success() && output.contains(RETURNED);
            assert!(passed, "the child ended with {status}:\n{output}");
            print!("{output}");
        }
    }

    /// Waits, however the child ends. `None` in a later child, which passed over this one.
    #[must_use]
    pub fn wait(self) -> Option<Ended> {
        let (mut child, log, _servers) = self.0?;
        let status = child.wait().expect("the child can be waited for");
        let output = fs::read(log).expect("the child's output can be read");
        Some(Ended { status, output: String::from_utf8_lossy(&output).into_owned() })
    }
}

fn be_the_child(limit: Duration, body: impl FnOnce() -> cl::Result<()>) -> ! {
    // The child keeps its own time, so that it ends even if its parent is killed.
    thread::spawn(move || {
        thread::sleep(limit);
        let _ = writeln!(io::stderr(), "still running after {limit:?}");
        process::abort();
    });
    if let Err(error) = body() {
        panic!("the body failed: {error}");
    }
    println!("{RETURNED}");
    // As a return from `main` does. On Windows, `process::exit` would run no exit handler.
    // SAFETY: the handlers are `cl`'s, the driver's and the test's own.
    unsafe { libc::exit(0) }
}
