//! Which seam a name in the source means, once the whole estate is known.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use seamcheck_model::wiring::{ADDED_VIEW, EVERY_PATH, EVERY_ROUTE, Mount, REQUEST};
use seamcheck_model::{Assumption, Kind, Name, SeamId};

use crate::extract::Extracted;

/// In the name of an HTTP seam, between the method and the path.
pub(crate) const ANY_HOST: &str = " {}/";
/// Routers inside routers deeper than this are a cycle.
const MOST_MOUNTS: usize = 8;
/// The paths that one route is served at.
const MOST_PATHS: usize = 16;

pub(crate) struct Names<'a> {
    aliases: &'a BTreeMap<SeamId, SeamId>,
    /// For each router, the places at which it is mounted.
    mounts: BTreeMap<&'a str, Vec<&'a Mount>>,
    pub routes: BTreeSet<SeamId>,
    /// A route that is served at several paths goes by the first. These are the others.
    other_paths: BTreeMap<SeamId, SeamId>,
    /// What a fault takes for granted, for each route that is not all there is between its function and its clients.
    doubts: BTreeMap<SeamId, Assumption>,
    /// The routes beneath a prefix that is not known.
    moved: BTreeSet<SeamId>,
    /// Those of `routes` and then of `other_paths`, by their last segments, each with its position among them all.
    by_end: OnceCell<FxHashMap<Name, Vec<(usize, SeamId)>>>,
    /// The answers so far for HTTP seams.
    served: RefCell<FxHashMap<SeamId, SeamId>>,
}

fn http(name: &str) -> SeamId {
    SeamId::new(Kind::Http, name, None)
}

fn last_segment(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

impl<'a> Names<'a> {
    pub fn new(extracted: &'a Extracted) -> Names<'a> {
        let mut names = Names {
            aliases: &extracted.settings().aliases,
            mounts: BTreeMap::new(),
            routes: BTreeSet::new(),
            other_paths: BTreeMap::new(),
            doubts: BTreeMap::new(),
            moved: BTreeSet::new(),
            by_end: OnceCell::new(),
            served: RefCell::default(),
        };
        for mount in extracted.facts().flat_map(|facts| &facts.wiring.mounts) {
            let known = names.mounts.entry(&mount.router).or_default();
            if !known.contains(&mount) {
                known.push(mount);
            }
        }
        let (marks, routes): (Vec<&SeamId>, Vec<&SeamId>) = extracted
            .facts()
            .flat_map(|facts| &facts.wiring.routes)
            .partition(|route| matches!(route.name(), EVERY_ROUTE | EVERY_PATH));
        let [doubted, moved] = [EVERY_ROUTE, EVERY_PATH].map(|name| {
            marks
                .iter()
                .filter(|mark| mark.name() == name)
                .filter_map(|mark| mark.database())
                .collect::<BTreeSet<&str>>()
        });
        let mut seen = BTreeSet::new();
        let is_added = |route: &SeamId| route.database().is_some_and(|router| router.starts_with(ADDED_VIEW));
        let routes: Vec<&SeamId> = routes.into_iter().filter(|route| !is_added(route) || seen.insert(*route)).collect();
        let sends = extracted.facts().flat_map(|facts| &facts.sends).map(|send| &send.seam);
        let written: BTreeSet<&SeamId> = sends.filter(|seam| seam.kind() == Kind::Http).collect();
        // For each path, the routes that are served at it: their first path, whether they are doubted, whether they are pages.
        let mut served: BTreeMap<SeamId, Vec<(SeamId, bool, bool)>> = BTreeMap::new();
        for route in routes {
            let (paths, routers) = names.places(route);
            let is_doubted = routers.iter().any(|router| doubted.contains(router));
            let is_page = route.database().is_some() && !written.contains(route) && !(is_added(route) && is_doubted);
            if routers.iter().any(|router| moved.contains(router)) {
                names.moved.insert(names.aliased(&paths[0]));
            }
            names.routes.insert(paths[0].clone());
            for path in &paths {
                served.entry(path.clone()).or_default().push((paths[0].clone(), is_doubted, is_page));
            }
        }
        for (path, routes) in served {
            if !names.routes.contains(&path) {
                names.other_paths.insert(path.clone(), routes[0].0.clone());
            }
            let seam = names.aliased(names.other_paths.get(&path).unwrap_or(&path));
            // A client of JSON does not mean a route that only serves a page, but any route may read a request.
            for side in ["", REQUEST] {
                let meant: Vec<_> = routes.iter().filter(|(.., is_page)| !is_page || side == REQUEST).collect();
                let assumption = match meant[..] {
                    [_, _, ..] => Assumption::SameService,
                    [(first, ..)] if *first != path && names.routes.contains(&path) => Assumption::SameService,
                    [(_, true, _)] => Assumption::BodyIsUnchanged,
                    _ => continue,
                };
                names.doubts.insert(http(&format!("{}{side}", seam.name())), assumption);
            }
        }
        names
    }

    pub fn add_routes(&mut self, routes: impl Iterator<Item = SeamId>) {
        self.routes.extend(routes);
        self.by_end.take();
    }

    /// For the seam of a request or of a response.
    pub fn doubt(&self, seam: &SeamId) -> Option<Assumption> {
        // To a client whose base is not known, a prefix is just more of that base.
        let is_moved = self.moved.contains(&http(seam.name().trim_end_matches(REQUEST)));
        let own = self.doubts.get(&http(&seam.name().replacen(ANY_HOST, " /", 1))).copied();
        own.or(is_moved.then_some(Assumption::BodyIsUnchanged))
    }

    fn aliased(&self, seam: &SeamId) -> SeamId {
        self.aliases.get(seam).unwrap_or(seam).clone()
    }

    /// Each path of a route, beneath the prefixes of the routers that it is in, and those routers. There is at least one.
    fn places<'r>(&self, route: &'r SeamId) -> (Vec<SeamId>, Vec<&'r str>)
    where
        'a: 'r,
    {
        let (method, path) = route.name().split_once(' ').unwrap_or((route.name(), ""));
        let (mut paths, mut routers) = (Vec::new(), Vec::new());
        let (mut pending, mut ends) = (vec![(route.database(), path.to_owned(), 0)], 0);
        while let Some((router, path, depth)) = pending.pop() {
            routers.extend(router);
            match router.and_then(|router| self.mounts.get(router)).filter(|_| depth < MOST_MOUNTS) {
                Some(mounts) => pending.extend(mounts.iter().rev().map(|mount| {
                    let beneath = format!("{}{}", mount.prefix, path.strip_prefix(&*mount.dropped).unwrap_or(&path));
                    (mount.parent.as_deref(), beneath, depth + 1)
                })),
                None => {
                    let seam = http(&format!("{method} {}", if path.is_empty() { "/" } else { &path }));
                    if !paths.contains(&seam) {
                        paths.push(seam);
                    }
                    ends += 1;
                    if ends == MOST_PATHS {
                        break;
                    }
                }
            }
        }
        (paths, routers)
    }

    pub fn seam(&self, named: &SeamId) -> SeamId {
        let aliased = |seam: &SeamId| self.aliased(seam);
        if named.kind() != Kind::Http {
            return aliased(named);
        } else if let Some(known) = self.served.borrow().get(named) {
            return known.clone();
        }
        let (name, side) = named.name().strip_suffix(REQUEST).map_or((named.name(), ""), |name| (name, REQUEST));
        let response = SeamId::new(Kind::Http, name, named.database().map(Name::new));
        let route = if named.database().is_some() {
            self.places(&response).0.remove(0)
        } else {
            self.fitting(aliased(&response))
        };
        let seam = http(&format!("{}{side}", aliased(&route).name()));
        self.served.borrow_mut().entry(named.clone()).or_insert(seam).clone()
    }

    /// The paths that end as `asked` does, or in a parameter, in their order.
    fn ending_as(&self, asked: &str) -> impl Iterator<Item = &SeamId> + use<'_> {
        let by_end = self.by_end.get_or_init(|| {
            let mut by_end: FxHashMap<Name, Vec<_>> = FxHashMap::default();
            for (index, path) in self.routes.iter().chain(self.other_paths.keys()).enumerate() {
                by_end.entry(last_segment(path.name()).into()).or_default().push((index, path.clone()));
            }
            by_end
        });
        let ends = BTreeSet::from([last_segment(asked), "{}"]);
        let mut paths = Vec::from_iter(ends.into_iter().filter_map(|end| by_end.get(end)).flatten());
        paths.sort_by_key(|(index, _)| index);
        paths.into_iter().map(|(_, path)| path)
    }

    /// The one route whose path ends in what a client adds to a base URL that is not known. What the base would have
    /// to hold must say little, as `/api/v2` does, or else the rest must say much.
    fn ending_in(&self, asked: &str) -> Option<&SeamId> {
        let (paths, (method, asked)) = (self.ending_as(asked), asked.split_once(" /")?);
        let asked: Vec<&str> = asked.split('/').collect();
        let fits = |route: &&SeamId| {
            let Some((_, own)) = route.name().split_once(" /").filter(|(own, _)| *own == method) else { return false };
            let own: Vec<&str> = own.split('/').collect();
            let Some((base, rest)) = own.len().checked_sub(asked.len()).map(|at| own.split_at(at)) else {
                return false;
            };
            let least = if base.iter().copied().any(is_telling) { 2 } else { 1 };
            rest.iter().zip(&asked).all(|(own, asked)| own == asked || *own == "{}")
                && rest.first() == asked.first()
                && rest.iter().filter(|own| is_telling(own)).count() >= least
        };
        let paths = paths.filter(fits);
        let mut found: Vec<&SeamId> = paths.map(|path| self.other_paths.get(path).unwrap_or(path)).collect();
        found.dedup();
        if let [only] = found[..] { Some(only) } else { None }
    }

    /// The route that serves a client's path: of those that fit, the one with the fewest parameters.
    fn fitting(&self, asked: SeamId) -> SeamId {
        let name = asked.name().replacen(ANY_HOST, " /", 1);
        let wanted = Vec::from_iter(name.split('/'));
        let fits = |route: &&SeamId| {
            let own = || route.name().split('/');
            own().zip(&wanted).all(|(own, asked)| own == *asked || own == "{}")
                && own().count() == wanted.len()
                && own().skip(1).any(|segment| segment != "{}")
        };
        let best = self.ending_as(&name).filter(fits).min_by_key(|route| route.name().matches("{}").count());
        let best = best.or_else(|| if name == asked.name() { None } else { self.ending_in(&name) });
        match best.map(|path| self.other_paths.get(path).unwrap_or(path)) {
            Some(route) if name != asked.name() => at_any_host(route),
            Some(route) => route.clone(),
            None => asked,
        }
    }
}

/// Whether a segment of a path tells one service from another, as a parameter, `api` and a version do not.
pub(crate) fn is_telling(segment: &str) -> bool {
    !matches!(segment, "{}" | "api" | "rest")
        && !segment.trim_start_matches('v').starts_with(|one: char| one.is_ascii_digit())
}

pub(crate) fn at_any_host(route: &SeamId) -> SeamId {
    http(&route.name().replacen(" /", ANY_HOST, 1))
}

/// Whether a reader's pattern, in which `*` is any text, takes in a seam.
pub(crate) fn takes_in(pattern: &SeamId, seam: &SeamId) -> bool {
    SeamId::new(pattern.kind(), &pattern.name().replace('*', "{}"), None).could_be(seam)
}

/// Whether what is sent to `seam` goes down a link from `bound`. In a routing key, `*` is one word and `#` any number.
pub(crate) fn is_bound(bound: &SeamId, seam: &SeamId) -> bool {
    let (Some((exchange, pattern)), Some((own, key))) = (bound.name().split_once('/'), seam.name().split_once('/'))
    else {
        return bound.could_be(seam);
    };
    if !pattern.contains(['*', '#']) {
        return bound.could_be(seam);
    }
    let words: Vec<&str> = key.split('.').collect();
    // For each number of words, whether the pattern so far can have used up that many.
    let mut used: Vec<bool> = (0..=words.len()).map(|count| count == 0).collect();
    for part in pattern.split('.') {
        let after = |count: usize| match part {
            "#" => used[..=count].contains(&true),
            _ => count > 0 && used[count - 1] && (part == "*" || part == words[count - 1]),
        };
        used = (0..=words.len()).map(after).collect();
    }
    bound.kind() == seam.kind() && exchange == own && used[words.len()]
}
