//! A pseudo-terminal, and a person at it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::{Child, Command};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

pub struct Terminal {
    /// What is written to this is typed, and what is read from it is on the screen.
    pub outside: File,
    /// The end that a program has.
    pub inside: Option<File>,
    pub screen: String,
}

impl Terminal {
    pub fn new() -> Terminal {
        let outside = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&outside, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&outside).and_then(|()| unlockpt(&outside)).unwrap();
        let name = ptsname(&outside, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let inside = rustix::fs::open(std::ffi::OsStr::from_bytes(name.as_bytes()), flags, Mode::empty()).unwrap();
        Terminal { outside: outside.into(), inside: Some(inside.into()), screen: String::new() }
    }

    pub fn start(&mut self, mut command: Command) -> Child {
        let inside = self.inside.take().unwrap();
        command.env("TERM", "xterm").env("NO_COLOR", "1");
        command.stdin(inside.try_clone().unwrap()).stdout(inside.try_clone().unwrap()).stderr(inside).spawn().unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.outside.write_all(keys.as_bytes()).unwrap();
    }

    /// Reads until the screen has `text`, or else until the program has gone. Says which.
    pub fn wait_for(&mut self, text: &str) -> bool {
        let mut buffer = [0; 4096];
        while !self.screen.contains(text) {
            let Ok(count @ 1..) = self.outside.read(&mut buffer) else { return false };
            self.screen.push_str(&String::from_utf8_lossy(&buffer[..count]).replace('\r', ""));
        }
        true
    }

    /// The program's exit status, with all that it printed on the screen.
    pub fn finish(&mut self, mut child: Child) -> i32 {
        self.wait_for("\0");
        child.wait().unwrap().code().unwrap()
    }
}
