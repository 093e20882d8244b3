//! GSSAPI. Java gets its tickets itself, whereas librdkafka has a shell run `kinit`.

use super::jaas::LoginModule;
use super::report::{Result, SettingError};
use super::sasl::{JAAS, expect_module, set_from_module};
use super::translation::Translation;

pub(super) const MODULE: &str = "Krb5LoginModule";

const KINIT: &str = "sasl.kerberos.kinit.cmd";
const KEYTAB: &str = "sasl.kerberos.keytab";

pub(super) fn translate(work: &mut Translation, module: Option<LoginModule>) -> Result<()> {
    // Without a module, the settings are librdkafka's and have its meaning.
    let Some(module) = module else { return Ok(()) };
    expect_module(&module, &[MODULE])?;
    if module.options.contains_key("ticketCache") {
        return Err(SettingError::new(JAAS, "has `ticketCache`; name the cache in the variable KRB5CCNAME instead"));
    }
    for (option, name) in [("principal", "sasl.kerberos.principal"), ("keyTab", KEYTAB)] {
        if !module.options.get(option).is_none_or(|value| is_inert(value)) {
            return Err(SettingError::new(JAAS, format!("has characters in `{option}` that a shell would interpret")));
        }
        set_from_module(work, &module, option, name)?;
    }
    set_from_module(work, &module, "serviceName", "sasl.kerberos.service.name")?;

    // In Java it is the program's path, and not a whole command.
    if let Some(program) = work.take_if(KINIT, |setting| is_inert(&setting.value)) {
        work.set(KINIT, format!("{} -t %{{{KEYTAB}}} -k %{{sasl.kerberos.principal}}", program.value));
    }
    if !work.has(KEYTAB) {
        const RELOGIN: &str = "sasl.kerberos.min.time.before.relogin";
        if let Some(relogin) = work.take(RELOGIN) {
            work.note_idle(&relogin, "without a `keyTab`, tickets are taken from the cache and not renewed");
        }
        work.set(RELOGIN, 0);
    }
    Ok(())
}

/// Whether a shell takes `text` as one word, letter for letter.
fn is_inert(text: &str) -> bool {
    text.chars().all(|letter| letter.is_alphanumeric() || "/@._-+:".contains(letter))
}
