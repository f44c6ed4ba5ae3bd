//! The links in the README, the changelog and the manual.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use urhip_conformance::paths;

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { pages_in(&path) } else { vec![path] })
        .filter(is_page)
        .collect()
}

fn is_page(path: &impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension == "md")
}

/// The page without its fenced code, where `](` belongs to a lambda and `#` to the preprocessor.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

/// The names that GitHub gives to the page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_resolves_and_every_page_is_linked() {
    let root = paths::root().canonicalize().unwrap();
    let mut pages = vec![root.join("README.md"), root.join("CHANGELOG.md")];
    pages.extend(["docs", "examples"].iter().flat_map(|folder| pages_in(&root.join(folder))));
    let (mut broken, mut unlinked) = (Vec::new(), BTreeSet::from_iter(&pages[1..]));
    for page in &pages {
        let text = prose(page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://") && !link.contains(' ')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            match target.canonicalize() {
                Ok(target) if anchor.is_empty() || anchors(&target).iter().any(|name| name == anchor) => {
                    unlinked.retain(|other| **other != target || *other == page);
                }
                _ => broken.push(format!("{}: {link}", page.display())),
            }
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
    assert!(unlinked.is_empty(), "no other page links to {unlinked:?}");
}
