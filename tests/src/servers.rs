//! Servers for PoCL's remote driver, on the loopback address. `cargo xtask` starts them.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

/// The path of `xtask`, which is set only on the remote driver.
const XTASK: &str = "CL_TEST_XTASK";
const PROCESS_IDS: &str = "CL_TEST_SERVERS";

/// The servers of one client. They end when this is dropped, or this process ends.
#[derive(Debug, Default)]
pub struct Servers {
    /// Each ends its server when its input is closed.
    keepers: Vec<Child>,
    process_ids: Vec<String>,
}

impl Servers {
    /// On the remote driver, starts `count` servers and makes them the devices of `client`.
    pub fn start_for(client: &mut Command, count: usize) -> Self {
        let mut servers = Self::default();
        let Some(xtask) = env::var_os(XTASK) else { return servers };
        for index in 0..count {
            let mut serve = Command::new(&xtask);
            serve.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped());
            servers.keepers.push(serve.spawn().expect("xtask starts"));
            let output = BufReader::new(servers.keepers[index].stdout.take().unwrap());
            let line = output.lines().next().expect("the server starts").unwrap();
            let (device, process_id) = line.split_once(' ').unwrap();
            client.env(format!("POCL_REMOTE{index}_PARAMETERS"), device);
            servers.process_ids.push(process_id.into());
        }
        client.env("POCL_DEVICES", vec!["remote"; count].join(" "));
        client.env(PROCESS_IDS, servers.process_ids.join(" "));
        servers
    }

    /// In a [`Child`](crate::Child), the servers that its parent started for it.
    #[must_use]
    pub fn of_this_process() -> Self {
        let ids = env::var(PROCESS_IDS).expect("this is a child on the remote driver");
        Self { keepers: vec![], process_ids: ids.split(' ').map(String::from).collect() }
    }

    /// Kills the server of the device at `index`.
    #[cfg(unix)]
    pub fn kill(&self, index: usize) {
        self.signal(index, libc::SIGKILL);
    }

    /// Stops the server of the device at `index`, so that it answers nothing until it is killed.
    #[cfg(unix)]
    pub fn stop(&self, index: usize) {
        self.signal(index, libc::SIGSTOP);
    }

    #[cfg(unix)]
    fn signal(&self, index: usize, signal: libc::c_int) {
        // SAFETY: it takes only numbers. The id stays the server's until its keeper ends.
        let result = unsafe { libc::kill(self.process_ids[index].parse().unwrap(), signal) };
        assert_eq!(result, 0);
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        // This closes the input first.
        self.keepers.iter_mut().for_each(|keeper| _ = keeper.wait());
    }
}
