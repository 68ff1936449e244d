//! All that an estate's files of configuration declare.

use std::collections::BTreeMap;

use seamcheck_model::{FileId, Problem, Sources, Span, paths};

use crate::deployment::{Code, Deployment, compose, kubernetes, serverless};
use crate::sniff::{self, Format};
use crate::{bigquery, debezium, openapi, problem, terraform, tree};

#[derive(Default)]
#[non_exhaustive]
pub struct Declarations {
    pub deployment: Deployment,
    /// By the file of Terraform that makes them.
    pub tables: BTreeMap<FileId, Vec<bigquery::Table>>,
    pub connectors: Vec<debezium::Connector>,
    pub documents: Vec<openapi::Document>,
    /// The files that do not parse.
    pub malformed: Vec<Problem>,
    /// Those that would have to be rendered first.
    pub templated: Vec<Problem>,
}

impl Declarations {
    /// Reads those of `files` that declare something. `programs` has the paths of the estate's modules.
    pub fn read(sources: &Sources, files: &[FileId], programs: &[&str]) -> Declarations {
        let (mut all, code) = (Declarations::default(), Code::new(sources, programs));
        let (mut composed, mut manifests, mut modules) = (Vec::new(), Vec::new(), Vec::new());
        for &file in files {
            let (path, text) = (sources.path(file), sources.text(file));
            if let Some(refusal) = sources.refusal(file) {
                let is_ours = sniff::format(path, &refusal.sample).is_some_and(|format| format != Format::Part);
                all.malformed.extend(is_ours.then(|| refusal.problem(file)));
                all.deployment.doubt(if is_ours { &refusal.sample } else { "" });
                continue;
            }
            let Some(format) = sniff::format(path, text) else { continue };
            let may_be_templated = matches!(format, Format::Compose | Format::Kubernetes | Format::Connector);
            if may_be_templated && let Some(at) = sniff::templated_at(path, text) {
                let why = "this file is a template, so what it sets up is not known";
                let wires = ["env:", "envFrom:", "environment:", "ConfigMap", "io.debezium"];
                if wires.iter().any(|word| text.contains(word)) {
                    all.templated.push(problem(Span::new(file, at..at), why));
                    all.deployment.doubt(text);
                }
                continue;
            }
            let read = match format {
                Format::Compose => tree::yaml(file, text).map(|root| composed.push(root)),
                Format::Kubernetes => tree::documents(file, text, usize::MAX).map(|roots| manifests.extend(roots)),
                Format::Terraform => terraform::parse(file, text).map(|body| modules.push((file, body))),
                Format::CloudFormation => all.deployment.add_stack(file, path, text, &code),
                Format::Serverless => tree::yaml(file, text).map(|root| serverless::add(&mut all, &root, &code)),
                Format::Connector => debezium::read(file, path, text).map(|found| all.connectors.extend(found)),
                // A document that cannot be read stands in for nothing, and one with a template in it is common.
                Format::OpenApi => match tree::either(file, path, text) {
                    Err(_) if sniff::templated_at(path, text).is_some() => Ok(()),
                    root => root.map(|root| all.documents.push(openapi::Document::new(root))),
                },
                Format::Values if is_in_chart(sources, path) => {
                    all.deployment.doubt(text);
                    Ok(())
                }
                Format::Values | Format::Part => Ok(()),
            };
            if let Err(problem) = read {
                all.malformed.push(problem);
                all.deployment.doubt(if format == Format::OpenApi { "" } else { text });
            }
        }
        compose::add(&mut all.deployment, &composed, &code);
        kubernetes::add(&mut all.deployment, &manifests, &code);
        all.connectors.extend(manifests.iter().filter_map(|root| debezium::of_strimzi(root)));
        terraform::add(&mut all, &modules, &code);
        all
    }
}

fn is_in_chart(sources: &Sources, path: &str) -> bool {
    sources.id(&paths::join(paths::parent(path), "Chart.yaml")).is_some()
}
