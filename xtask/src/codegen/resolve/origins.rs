//! Which version or extensions bring each name, and where that is specified.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use crate::codegen::{
    model::Origin,
    read::{
        facts::Facts,
        upstream::{Provider, Upstream},
    },
};

/// The specification that covers the core, and every ratified extension.
const MAIN_SPECIFICATION: &str = "api";

/// By name. An extension has an entry of its own.
pub fn collect(tag: &str, upstream: &Upstream, facts: &Facts) -> Result<HashMap<String, Origin>> {
    let constants = upstream.constants.iter().map(|constant| &constant.declaration);
    let anchored: HashSet<_> = constants.chain(&upstream.commands).map(|item| &item.name).collect();

    let mut origins = HashMap::<String, Origin>::new();
    for provider in &upstream.providers {
        let template = specification(provider, facts)?;
        let vendor = provider.name.split('_').nth(1).unwrap_or_default();
        let origin = |anchor: Option<&String>| Origin {
            version: provider.core,
            extensions: provider
                .core
                .is_none()
                .then(|| provider.name.clone())
                .into_iter()
                .collect(),
            beta: provider.beta,
            deprecated: None,
            link: template.zip(anchor).map(|(template, anchor)| {
                let link = template.replace("{tag}", tag).replace("{vendor}", vendor);
                link.replace("{extension}", &provider.name).replace("{anchor}", anchor)
            }),
        };
        let own_anchor = provider.core.is_none().then_some(&provider.name);
        origins.insert(provider.name.clone(), origin(own_anchor));

        for block in &provider.blocks {
            let deprecated = block.comment.split_once(&facts.conventions.deprecated_comment);
            let deprecated = deprecated.and_then(|(_, version)| version.trim().parse().ok());
            for name in &block.names {
                let anchor = anchored.contains(name).then_some(name).or(own_anchor);
                origins
                    .entry(name.clone())
                    .or_default()
                    .merge(&Origin { deprecated, ..origin(anchor) });
            }
        }
    }
    Ok(origins)
}

/// The pattern of a provider's links.
fn specification<'a>(provider: &Provider, facts: &'a Facts) -> Result<Option<&'a String>> {
    let known = &facts.conventions.specifications;
    if let Some(row) = facts.extensions.get(&provider.name)
        && let Some(kind) = &row.value.spec
    {
        let unknown =
            || format!("{}: no specification is named `{kind}`", facts.extensions.place(row));
        return known.get(kind).with_context(unknown).map(Some);
    }
    Ok(known.get(MAIN_SPECIFICATION).filter(|_| provider.core.is_some() || provider.ratified))
}
