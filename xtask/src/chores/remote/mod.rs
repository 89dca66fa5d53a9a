//! The driver `remote`: PoCL 6's remote driver, with a `pocld` on the loopback address.
//!
//! Each process gets a server of its own, since `pocld` stalls for seconds when a client leaves,
//! and aborts at a command that it cannot run.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, BufRead, BufReader},
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

use super::{install, process};

/// A server takes this many ports in a row.
const PORTS: u16 = 3;

/// A running `xtask serve`. Its server ends when this is dropped, or this process ends.
#[derive(Debug)]
pub struct Server(Child);

impl Server {
    /// Starts one, and makes it the device of `client`.
    pub fn start_for(client: &mut Command) -> Result<Self> {
        let mut serve = Command::new(env::current_exe()?);
        serve.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut server, mut line) = (Self(serve.spawn()?), String::new());
        BufReader::new(server.0.stdout.take().context("no pipe")?).read_line(&mut line)?;
        let (device, _process_id) = line.split_once(' ').context("pocld did not start")?;
        client.env("POCL_REMOTE0_PARAMETERS", device);
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.0.wait();
    }
}

/// What a client needs besides a [`Server`].
pub fn client_environment() -> Result<Vec<(&'static str, OsString)>> {
    ensure!(prefix().join("bin/pocld").exists(), "run `cargo xtask install drivers` first");
    for name in ["client", "server"] {
        let source = crate::root().join(format!("xtask/src/chores/remote/{name}.c"));
        let library = libraries().join(format!("pocl-{name}.so"));
        process::compile_library("cc", &source, &library, &["-fPIC", "-ldl"])?;
    }
    // Debian's loader may be missing, and LD_PRELOAD cannot take a path with a space.
    let loader = libraries().join("libOpenCL.so.1");
    if !loader.exists() {
        fs::copy(prefix().join("lib/libOpenCL.so.1"), loader)?;
    }
    Ok(vec![
        ("OCL_ICD_VENDORS", prefix().join("etc/OpenCL/vendors").into()),
        ("POCL_DEVICES", "remote".into()),
        ("LD_LIBRARY_PATH", libraries().into()),
        ("LD_PRELOAD", "pocl-client.so".into()),
        // For the tests that start servers of their own.
        ("CL_TEST_XTASK", env::current_exe()?.into()),
    ])
}

/// `xtask serve`: starts a server, prints its device's address and its process id, and ends it when
/// the input is closed.
pub fn serve() -> Result<()> {
    // Without this library, the server would listen on every address.
    ensure!(libraries().join("pocl-server.so").exists(), "pocl-server.so is not built");
    for attempt in 0..100 {
        // These are below the ports that the system hands to clients.
        let port = 10_000 + ((std::process::id() + attempt * 97) % 7000) as u16 * PORTS;
        if !(port..port + PORTS).all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        {
            continue;
        }
        let mut pocld = Command::new(prefix().join("bin/pocld"))
            .args(["-a", "127.0.0.1", "-p", &port.to_string()])
            .current_dir(libraries())
            .env("LD_PRELOAD", "./pocl-server.so")
            .env_remove("LD_LIBRARY_PATH")
            .env_remove("OCL_ICD_FILENAMES")
            .env("OCL_ICD_VENDORS", prefix().join("etc/OpenCL/vendors"))
            .env("POCL_DEVICES", "cpu")
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .spawn()
            .context("cannot start pocld")?;
        let is_listening = wait_until_listening(&mut pocld);
        if let Ok(true) = is_listening {
            println!("127.0.0.1:{port}/0 {}", pocld.id());
            _ = io::copy(&mut io::stdin(), &mut io::sink());
        }
        pocld.kill().and_then(|()| pocld.wait())?;
        if is_listening? {
            return Ok(());
        }
    }
    bail!("pocld could not listen on any port")
}

/// Tells whether `pocld` got its ports. It is an error if one is open to other machines.
fn wait_until_listening(pocld: &mut Child) -> Result<bool> {
    let start = Instant::now();
    while pocld.try_wait()?.is_none() && start.elapsed() < Duration::from_secs(10) {
        let addresses = listening_addresses(pocld.id())?;
        let loopback = format!("{:08X}:", u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets()));
        ensure!(
            addresses.iter().all(|address| address.starts_with(&loopback)),
            "pocld listens beyond the loopback address: {addresses:?}"
        );
        if addresses.len() == usize::from(PORTS) {
            return Ok(true);
        }
        thread::sleep(Duration::from_millis(2));
    }
    Ok(false)
}

/// Where a process listens, in the notation of `/proc/net/tcp`.
fn listening_addresses(process_id: u32) -> Result<Vec<String>> {
    const LISTENING: &str = "0A";
    let files = fs::read_dir(format!("/proc/{process_id}/fd")).into_iter().flatten().flatten();
    let files: Vec<_> = files.filter_map(|file| fs::read_link(file.path()).ok()).collect();
    let is_its = |inode| files.iter().any(|file| file == Path::new(&format!("socket:[{inode}]")));
    let table = fs::read_to_string("/proc/net/tcp")?;
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let listening = rows.filter_map(|row| match row[..] {
        [_, address, _, LISTENING, _, _, _, _, _, inode, ..] if is_its(inode.to_owned()) => {
            Some(address.to_owned())
        }
        _ => None,
    });
    Ok(listening.collect())
}

fn prefix() -> PathBuf {
    install::prefixes().join("pocl6")
}

fn libraries() -> PathBuf {
    crate::root().join(".cache/remote")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_listener_is_found_with_its_address() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (ip, port) =
            (u32::from_ne_bytes([127, 0, 0, 1]), listener.local_addr().unwrap().port());
        assert_eq!(
            listening_addresses(std::process::id()).unwrap(),
            [format!("{ip:08X}:{port:04X}")]
        );
    }
}
