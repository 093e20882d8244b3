//! Masks: what stands in for values, and that the values themselves get nowhere.

mod formats;
pub(crate) mod leaks;
mod resuming;
mod rules;
mod search;

use std::fs;

use rowtide_testkit::Rowtide;

use crate::bootstrap::Shop;

/// An instance with the rules `mask`, in which `$db` stands for the shop's database, under the key `hunter2`.
fn masked<'s>(shop: &Shop<'s>, mask: &str) -> Rowtide<'s> {
    let instance = shop.instance().with("mask", mask.replace("$db", &shop.name)).with("mask_key_file", "mask.key");
    fs::write(instance.folder().join("mask.key"), "hunter2 \r\n").unwrap();
    instance
}
