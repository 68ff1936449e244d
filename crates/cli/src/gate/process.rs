//! Runs one command under a time limit, and leaves none of its processes behind.

use std::io::{Read, Seek};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use crate::Failure;

const MOST_OUTPUT: u64 = 32 << 20;

#[derive(PartialEq)]
pub enum End {
    Status(i32),
    Signal(i32),
    TimedOut(Duration),
    Flooded,
    NotStarted(String),
}

pub struct Outcome {
    pub end: End,
    /// Both streams, in order, without colours.
    pub output: String,
}

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::default();
    let signals = [
        signal_hook::consts::SIGINT,
        signal_hook::consts::SIGTERM,
        #[cfg(unix)]
        signal_hook::consts::SIGHUP,
    ];
    signals.into_iter().for_each(|signal| _ = signal_hook::flag::register(signal, Arc::clone(&flag)));
    flag
});

/// From its first call on, a signal no longer ends seamcheck at once. It fails this, so that all is cleared away.
pub fn carry_on() -> Result<(), Failure> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Failure::new("interrupted; nothing was changed")) } else { Ok(()) }
}

pub fn run(mut command: Command, limit: Duration) -> Result<Outcome, Failure> {
    carry_on()?;
    let failed = |error: std::io::Error| Failure::new(format!("cannot run the gate: {error}"));
    // A file, and not a pipe, which a process that outlives the gate would hold open.
    let mut log = tempfile::tempfile().map_err(failed)?;
    command.stdin(Stdio::null()).stdout(log.try_clone().map_err(failed)?).stderr(log.try_clone().map_err(failed)?);
    // In a git hook these would lead the gate's own git to the user's repository.
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().for_each(|name| _ = command.env_remove(name));
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    let mut family = match Family::start(&mut command) {
        Ok(family) => family,
        Err(error) => {
            let program = command.get_program().display();
            let why = if error.kind() == std::io::ErrorKind::NotFound {
                "command not found".to_owned()
            } else {
                error.to_string()
            };
            return Ok(Outcome { end: End::NotStarted(format!("{program}: {why}")), output: String::new() });
        }
    };
    let start = Instant::now();
    let end = loop {
        carry_on()?;
        match family.gate.try_wait().map_err(failed)? {
            Some(status) => break status.code().map_or_else(|| End::Signal(signal(status)), End::Status),
            None if start.elapsed() > limit => break End::TimedOut(limit),
            None if log.metadata().is_ok_and(|log| log.len() > MOST_OUTPUT) => break End::Flooded,
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    };
    drop(family);
    let mut bytes = Vec::new();
    log.rewind().and_then(|()| log.by_ref().take(2 * MOST_OUTPUT).read_to_end(&mut bytes)).map_err(failed)?;
    let output = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
    Ok(Outcome { end: if bytes.len() as u64 > MOST_OUTPUT { End::Flooded } else { end }, output })
}

/// A gate and all that it starts. They end when this is dropped.
struct Family {
    gate: Child,
    /// Leads their process group, and ends it when its input closes: also if seamcheck itself is killed.
    #[cfg(unix)]
    keeper: Child,
}

#[cfg(unix)]
impl Family {
    fn start(command: &mut Command) -> std::io::Result<Family> {
        use std::os::unix::process::CommandExt;
        // A daemon leaves the group. This makes it our child once its parent has gone.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", "trap '' HUP INT TERM; read -r _; kill -KILL 0"]).process_group(0);
        let mut keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        match command.process_group(keeper.id() as i32).spawn() {
            Ok(gate) => Ok(Family { gate, keeper }),
            Err(error) => keeper.wait().and(Err(error)),
        }
    }
}

#[cfg(not(unix))]
impl Family {
    fn start(command: &mut Command) -> std::io::Result<Family> {
        Ok(Family { gate: command.spawn()? })
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.keeper),
                rustix::process::Signal::KILL,
            );
            _ = self.keeper.wait();
        }
        #[cfg(windows)]
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.gate.id().to_string()]).output();
        _ = self.gate.kill();
        _ = self.gate.wait();
        #[cfg(target_os = "linux")]
        end_orphans();
    }
}

/// No other child of ours runs while a gate does, so each that is left is the gate's.
#[cfg(target_os = "linux")]
fn end_orphans() {
    use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
    let own = std::process::id().to_string();
    let child = |entry: std::io::Result<std::fs::DirEntry>| {
        let entry = entry.ok()?;
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = String::from_utf8_lossy(&std::fs::read(entry.path().join("stat")).ok()?).into_owned();
        (status.rsplit_once(") ")?.1.split(' ').nth(1)? == own).then_some(pid)
    };
    // Each one that ends hands its own children to us.
    loop {
        let children = std::fs::read_dir("/proc").into_iter().flatten().filter_map(child);
        let killed: Vec<Pid> = children.filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).collect();
        if killed.iter().filter(|pid| waitpid(Some(**pid), WaitOptions::empty()).is_ok()).count() == 0 {
            return;
        }
    }
}

#[cfg(unix)]
fn signal(status: std::process::ExitStatus) -> i32 {
    std::os::unix::process::ExitStatusExt::signal(&status).unwrap_or(0)
}

#[cfg(not(unix))]
fn signal(_: std::process::ExitStatus) -> i32 {
    0
}
