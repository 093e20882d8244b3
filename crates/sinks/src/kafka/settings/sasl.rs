//! Logging in.

use super::jaas::LoginModule;
use super::report::{Result, SettingError};
use super::translation::{Setting, Translation};
use super::{kerberos, oidc};

pub(super) const JAAS: &str = "sasl.jaas.config";
const MECHANISM: &str = "sasl.mechanism";

/// The settings that name a class of the Java client's login.
const CLASSES: [&str; 3] =
    ["sasl.client.callback.handler.class", "sasl.login.callback.handler.class", "sasl.login.class"];

const MSK_IAM: &str = "asks for Amazon MSK's IAM login, which rowtide lacks; use SCRAM or client certificates, \
                       both of which MSK offers";

pub(super) fn translate(work: &mut Translation) -> Result<()> {
    let is_iam =
        |setting: &&Setting| setting.value == "AWS_MSK_IAM" || setting.value.starts_with("software.amazon.msk.");
    if let Some(setting) = [MECHANISM, JAAS].iter().chain(&CLASSES).filter_map(|name| work.peek(name)).find(is_iam) {
        return Err(setting.error(MSK_IAM));
    }
    let module = work.take(JAAS).map(|setting| {
        LoginModule::parse(&setting.value).map_err(|problem| setting.error(format!("cannot be read: {problem}")))
    });
    let module = module.transpose()?;
    let given = work.take(MECHANISM);
    let mechanism = given.as_ref().map_or("GSSAPI".to_owned(), |setting| setting.value.to_uppercase());
    let error = |problem: &str| SettingError::new(given.as_ref().map_or(MECHANISM, |it| &it.name), problem);
    let not_built =
        |what, feature| error(&format!("is {what}, which this build lacks; build rowtide with `--features {feature}`"));
    match mechanism.as_str() {
        "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => password(work, module)?,
        "GSSAPI"
            if given.is_none()
                && module.as_ref().is_none_or(|it| it.short_class() != kerberos::MODULE)
                && work.peek("sasl.kerberos.service.name").is_none() =>
        {
            return Err(error("is not set; give PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI"));
        }
        "GSSAPI" if cfg!(feature = "kafka-kerberos") => kerberos::translate(work, module)?,
        "GSSAPI" => return Err(not_built("GSSAPI (Kerberos)", "kafka-kerberos")),
        "OAUTHBEARER" if cfg!(feature = "kafka-oidc") => oidc::translate(work, module)?,
        "OAUTHBEARER" => return Err(not_built("OAUTHBEARER", "kafka-oidc")),
        _ => return Err(error("must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI")),
    }
    if let Some(class) = CLASSES.iter().find_map(|name| work.peek(name)) {
        return Err(class.error("names Java code, which rowtide cannot run; remove it"));
    }
    for (prefix, owner) in [("sasl.kerberos.", "GSSAPI"), ("sasl.oauthbearer.", "OAUTHBEARER")] {
        for setting in work.take_all(|name| mechanism != owner && name.starts_with(prefix)) {
            work.note_idle(&setting, &format!("the mechanism is not {owner}"));
        }
    }
    work.set(MECHANISM, mechanism);
    Ok(())
}

/// Refuses a module that is not one of `classes`.
pub(super) fn expect_module(module: &LoginModule, classes: &[&str]) -> Result<()> {
    if classes.contains(&module.short_class()) {
        return Ok(());
    }
    Err(SettingError::new(JAAS, format!("must name {} with this `kafka.{MECHANISM}`", classes.join(" or "))))
}

/// Sets librdkafka's `name` to an option of the login module, if there is that option.
pub(super) fn set_from_module(work: &mut Translation, module: &LoginModule, option: &str, name: &str) -> Result<()> {
    let Some(value) = module.options.get(option) else { return Ok(()) };
    if value.contains('\0') {
        return Err(SettingError::new(JAAS, format!("has a NUL in `{option}`; write a backslash as two")));
    }
    if let Some(other) = work.take(name).filter(|other| other.value != *value) {
        return Err(other.error(format!("differs from `{option}` in `kafka.{JAAS}`; remove one")));
    }
    work.set(name, value);
    Ok(())
}

fn password(work: &mut Translation, module: Option<LoginModule>) -> Result<()> {
    const CREDENTIALS: [(&str, &str); 2] = [("username", "sasl.username"), ("password", "sasl.password")];
    if let Some(module) = &module {
        expect_module(module, &["PlainLoginModule", "ScramLoginModule"])?;
        if module.options.get("tokenauth").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(SettingError::new(
                JAAS,
                "has a delegation token, which librdkafka lacks; give a user's password",
            ));
        }
        CREDENTIALS.iter().try_for_each(|(option, name)| set_from_module(work, module, option, name))?;
    }
    match CREDENTIALS.iter().find(|(_, name)| !work.has(name)) {
        None => Ok(()),
        Some((option, name)) => Err(SettingError::new(
            JAAS,
            format!("gives no `{option}`; give it there or as `kafka.{name}` (a JAAS file of Java's is not read)"),
        )),
    }
}
