//! Real Python is the oracle for payloads: no read that works is called broken, and none that raises is said to hold.

use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::estate::{Estate, Run};
use crate::programs::Programs;

const PROGRAMS: u64 = 300;

pub fn trials() -> Vec<Trial> {
    let has_match = Command::new("python3").args(["-c", "match 1:\n case _: pass"]).output();
    let is_there = has_match.is_ok_and(|output| output.status.success());
    crate::needing("python3, version 3.10 or later", is_there, crate::trials![agrees_with_python])
}

fn agrees_with_python() {
    let folders: Vec<String> = (0..crate::oracle::rounds(PROGRAMS)).map(|seed| format!("p{seed}")).collect();
    let estate = Estate::new([("bus.txt", include_str!("bus.py"))]);
    for (seed, folder) in (0..).zip(&folders) {
        let mut programs = Programs::new(seed);
        estate.write(format!("{folder}/writer.py"), programs.writer());
        estate.write(format!("{folder}/reader.py"), programs.reader());
    }
    let (real, ours) =
        (Run::of(estate.command("python3", "").arg("bus.txt").args(&folders)).json(), estate.check().json());
    let (mut counts, mut unreached, mut wrong) = ([0; 3], 0, Vec::new());
    for (folder, real) in folders.iter().zip(real.as_array().unwrap()) {
        let path = format!("{folder}/reader.py");
        let reads: Vec<&Value> = ours["reads"].as_array().unwrap().iter().filter(|read| read["path"] == path).collect();
        for (line, code) in (1..).zip(estate.read(&path).lines()).filter(|(_, code)| code.contains("print(")) {
            let here = || reads.iter().filter(|read| read["line"] == line);
            let did = |what: &str| real[what].as_array().unwrap().contains(&line.into());
            let is_broken = here().any(|read| read["verdict"] == "broken");
            // What the reader itself has put in the message is no read, so the line holds only by its last key.
            let last = code.rsplit('\'').nth(1).unwrap();
            let holds = here().all(|read| read["verdict"] == "holds")
                && here().any(|read| read["field"].as_str().is_some_and(|field| field.ends_with(last)));
            let works = if code.contains(".get(") { did("found") } else { did("passed") && !did("raised") };
            unreached += usize::from(is_broken && !did("passed") && !did("raised"));
            counts[if is_broken { 0 } else { 2 - usize::from(holds) }] += 1;
            if is_broken && works || holds && did("raised") {
                let writer = estate.read(&format!("{folder}/writer.py"));
                let said = if holds { "holds, and raises" } else { "is broken, and works" };
                wrong.push(format!("{path}:{line} {said}\n{writer}\n{}", estate.read(&path)));
            }
        }
    }
    let [broken, held, undecided] = counts;
    println!("{broken} broken ({unreached} never reached), {held} held, {undecided} undecided, {} wrong", wrong.len());
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{}", wrong[..wrong.len().min(3)].join("\n"));
    // Tests that contradict each other make dead code, in which a key that nothing sends is still reported.
    assert!(unreached * 200 <= broken, "{unreached} of {broken} broken reads were never reached");
    assert!(broken.min(held) > folders.len() / 2, "too few reads were decided: {counts:?}");
}
