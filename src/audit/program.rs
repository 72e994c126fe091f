//! The user's program, pointed at a mock. It never outlives its probe, nor does what it started.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{env, ffi::OsString, sync::mpsc, thread, time::Duration};

/// How much of its output is kept, to explain a failure.
const KEPT_BYTES: usize = 1500;

/// A command line.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    /// What to run.
    pub(crate) name: OsString,
    /// Its arguments.
    pub(crate) arguments: Vec<OsString>,
}

impl Program {
    pub(super) fn start(&self, base_url: &str) -> io::Result<Running> {
        let (mut reader, writer) = io::pipe()?;
        let mut command = Command::new(&self.name);
        command
            .args(&self.arguments)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        // LangChain and LiteLLM read the older name first.
        command.env("OPENAI_BASE_URL", base_url).env("OPENAI_API_BASE", base_url);
        command.env("OPENAI_API_KEY", "sk-retrylab-audit-dummy-key").env_remove("OPENAI_ADMIN_KEY");
        let direct = env::var("no_proxy").or(env::var("NO_PROXY")).unwrap_or_default();
        let direct = if direct == "*" { direct } else { format!("127.0.0.1,{direct}") };
        command.envs(["no_proxy", "NO_PROXY"].map(|name| (name, direct.trim_end_matches(','))));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let (sender, output) = mpsc::channel();
        let running = Running { child: command.spawn()?, output };
        thread::Builder::new().spawn(move || {
            let (mut tail, mut block) = (VecDeque::new(), [0; 4096]);
            while let Ok(length @ 1..) = reader.read(&mut block) {
                tail.extend(&block[..length]);
                tail.drain(..tail.len().saturating_sub(KEPT_BYTES));
            }
            _ = sender.send(String::from_utf8_lossy(tail.make_contiguous()).into_owned());
        })?;
        Ok(running)
    }
}

/// Is ended when dropped.
pub(super) struct Running {
    child: Child,
    output: mpsc::Receiver<String>,
}

impl Running {
    pub(super) fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Ends it, and gives the last of what it printed.
    pub(super) fn last_words(mut self) -> String {
        let output = std::mem::replace(&mut self.output, mpsc::channel().1);
        drop(self);
        // A process that has left the group may hold the pipe open.
        output.recv_timeout(Duration::from_secs(1)).unwrap_or_default()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
