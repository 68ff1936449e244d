//! Runs a configured gate in a throwaway copy of its repository: as it is, mutated, or in a given state.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use seamcheck_model::{counted, paths};

use super::copy::{self, Scratch};
use super::process::{self, Outcome};
use super::{Recipe, verdict};
use crate::config::gates::{Gate, State};
use crate::git::Git;
use crate::{Failure, discover};

pub const DEFAULT_SECONDS: u64 = 120;

pub struct Bench<'b> {
    root: &'b Path,
    files: Vec<PathBuf>,
    scratch: Scratch,
}

impl<'b> Bench<'b> {
    pub fn new(root: &'b Path) -> Result<Bench<'b>, Failure> {
        Ok(Bench { root, files: copy::listing(discover::top(root), false)?, scratch: Scratch::new()? })
    }

    /// A path from the estate's root as one from the top of the copy, if the copy has that file.
    pub fn copied(&self, path: &str) -> Option<PathBuf> {
        Some(PathBuf::from(paths::join(&discover::prefix(self.root), path))).filter(|path| self.files.contains(path))
    }

    /// `edit` is a file of the copy and its new contents.
    pub fn run(
        &mut self,
        gate: &Gate,
        recipe: &Recipe,
        edit: Option<(&Path, &[u8])>,
        state: Option<&State>,
    ) -> Result<Outcome, Failure> {
        let top = discover::top(self.root);
        self.scratch.fill(top, &self.files)?;
        edit.into_iter().try_for_each(|(file, bytes)| self.scratch.mutate(file, bytes))?;
        let (tree, scratch) = (self.scratch.tree(), &self.scratch);
        if top.join(".git").exists() {
            // For `git grep` and `git ls-files`. The copy has no history.
            _ = Git(&tree)
                .line(&["init", "--quiet", "--template="])
                .and_then(|_| Git(&tree).line(&["add", "--force", "--intent-to-add", "."]));
        }
        let write = |name: &str, text: &str| {
            let path = scratch.beside(name);
            let written =
                std::fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| std::fs::write(&path, text));
            written.map(|()| path.clone()).map_err(|error| Failure::io("write", &path, &error))
        };
        let script = recipe.script.as_ref().map(|script| write("step", script)).transpose()?;
        let word = |word: &String| {
            script.as_ref().map_or(word.clone(), |script| word.replace("{0}", &script.to_string_lossy()))
        };
        let folder = paths::join("", &recipe.folder.clone().unwrap_or_else(|| discover::prefix(self.root)));
        if paths::is_within(&folder, "..") || !tree.join(&folder).is_dir() {
            return Err(Failure::new(format!(
                "the gate would run in `{folder}`, which is not a folder of the repository"
            )));
        }
        let (folder, program) = (tree.join(folder), &recipe.words[0]);
        let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
        command
            .args(recipe.words[1..].iter().map(word))
            .current_dir(&folder)
            .env("PWD", &folder)
            .env("SEAMCHECK_ORIGINAL", self.root);
        // Where CI runs this, its own would lead a gate out of the copy.
        command.env("GITHUB_WORKSPACE", &tree).env("CI_PROJECT_DIR", &tree);
        for name in ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"] {
            command.env(name, write(&format!("runner/{name}"), "")?);
        }
        command.env("RUNNER_TEMP", scratch.beside("runner")).envs(&recipe.env);
        if let Some(state) = state {
            state.unset.iter().for_each(|name| _ = command.env_remove(name));
            for (name, stub) in &state.stubs {
                write(&format!("stubs/.{name}.output"), &stub.output)?;
                let script = format!(
                    "#!/bin/sh\nat=${{0%/*}}/.{name}\necho >> \"$at.calls\"\ncommand -p cat \"$at.output\"\nexit {}\n",
                    stub.status
                );
                let _stub = write(&format!("stubs/{name}"), &script)?;
                #[cfg(unix)]
                std::fs::set_permissions(&_stub, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                    .map_err(|error| Failure::io("write", &_stub, &error))?;
            }
            let path = state
                .env
                .get("PATH")
                .or(recipe.env.get("PATH"))
                .map(Into::into)
                .or_else(|| std::env::var_os("PATH"))
                .unwrap_or_default();
            let path = std::env::join_paths([scratch.beside("stubs")].into_iter().chain(std::env::split_paths(&path)));
            command
                .envs(&state.env)
                .env("PATH", path.map_err(|error| Failure::new(format!("cannot put the stubs on PATH: {error}")))?);
        }
        process::run(command, Duration::from_secs(gate.timeout.unwrap_or(DEFAULT_SECONDS)))
    }

    /// Whether the last run was as its state says. The error says how it differed.
    pub fn is_as(&self, state: &State, outcome: &Outcome) -> Result<(), String> {
        verdict::has_status(outcome, state.status)
            .map_err(|why| format!("{why}, and status {} was expected", state.status))?;
        if let Some(text) = state.output.as_ref().filter(|text| !outcome.output.contains(*text)) {
            return Err(format!("its output lacks `{text}`"));
        }
        for (name, stub) in &state.stubs {
            let calls = std::fs::read(self.scratch.beside(&format!("stubs/.{name}.calls"))).unwrap_or_default().len();
            if let Some(wanted) = stub.calls.filter(|wanted| *wanted != calls) {
                return Err(format!("it called `{name}` {}, and {wanted} was expected", counted(calls, "time")));
            }
        }
        Ok(())
    }
}
