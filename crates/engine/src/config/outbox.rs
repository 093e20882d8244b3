//! The options of outbox tables.

use std::sync::Arc;

use rowtide_change::{EventPart, EventTopic, OutboxRules, OutboxTables, TopicTemplate, ValueUse};
use rowtide_formats::{Format, OutputOptions};
use rowtide_options::{ConfigError, Settings, Text, group, text};
use rowtide_schema::{Catalog, Table, TableName};
use rowtide_sinks::kafka::KAFKA_POSITION_TOPIC;
use rowtide_sinks::options::with_source;

use super::Config;

group! {
    pub const OUTBOX_GROUP = ("outbox", "Outbox tables");
    OUTBOX_TABLE: Option<Text> =
        text("outbox_table", "Tables whose inserts are events, as `database.table` between commas. `*` is any text.").own();
    OUTBOX_TOPIC: Text =
        text("outbox_topic", "Topic of an event. It may hold `%{COLUMN}`, `%{database}` and `%{table}`.")
            .default("outbox.event.%{aggregatetype}").own();
    OUTBOX_KEY_COLUMN: Text = text("outbox_key_column", "Column of an event's key.").default("aggregateid").own();
    OUTBOX_PAYLOAD_COLUMN: Text = text("outbox_payload_column", "Column of its value.").default("payload").own();
    OUTBOX_HEADERS: Text =
        text("outbox_headers", "Columns of its headers, as `column` or `header=column` between commas.")
            .default("id,type").may_be_empty().own();
}

/// `output` has the sink's addressing.
pub(super) fn read(settings: &Settings, output: &OutputOptions) -> Result<Option<Arc<OutboxRules>>, ConfigError> {
    let Some(tables) = settings.get(&OUTBOX_TABLE) else {
        let details = [&OUTBOX_TOPIC, &OUTBOX_KEY_COLUMN, &OUTBOX_PAYLOAD_COLUMN, &OUTBOX_HEADERS];
        let given = details.into_iter().find(|name| settings.is_set(name));
        return given.map_or(Ok(None), |name| Err(settings.invalid(name, "needs `outbox_table`")));
    };
    if output.encryption.is_some() {
        let problem = "cannot be used with `encrypt`, since an event's payload is sent as it is. Give the outbox a stream \
                       of its own";
        return Err(settings.invalid(&OUTBOX_TABLE, problem));
    }
    let unreadable = |why| settings.invalid(&OUTBOX_TABLE, format!("must look like `shop.outbox`: {why}"));
    let mut tables = OutboxTables::parse(tables).map_err(unreadable)?;
    if let Format::Debezium(options) = output.format.clone() {
        let addressing = output.addressing.clone();
        tables = tables.except(move |name| options.spares(name, addressing.as_ref()));
    }
    Ok(Some(Arc::new(OutboxRules {
        tables,
        topic: topic(settings, output)?,
        key: settings.get(&OUTBOX_KEY_COLUMN).trim().to_owned(),
        payload: settings.get(&OUTBOX_PAYLOAD_COLUMN).trim().to_owned(),
        headers: headers(settings)?,
    })))
}

fn topic(settings: &Settings, output: &OutputOptions) -> Result<EventTopic, ConfigError> {
    let plain = TopicTemplate::new("");
    let broker = output.addressing.as_ref().map_or(&plain, |addressing| &addressing.topic);
    let own_topics = vec![settings.get(&KAFKA_POSITION_TOPIC).trim().to_owned()];
    let problem = "must be up to 118 characters: words of a-z, A-Z, 0-9, `_`, `-` and placeholders, between dots";
    EventTopic::parse(with_source(settings, &OUTBOX_TOPIC.optional())?.trim(), broker, own_topics)
        .ok_or_else(|| settings.invalid(&OUTBOX_TOPIC, problem))
}

fn headers(settings: &Settings) -> Result<Vec<(String, String)>, ConfigError> {
    let mut headers: Vec<(String, String)> = Vec::new();
    for entry in settings.get(&OUTBOX_HEADERS).split(',').filter(|entry| !entry.trim().is_empty()) {
        let (name, column) = entry.split_once('=').unwrap_or((entry, entry));
        let [name, column] = [name, column].map(str::trim);
        if name.is_empty() || column.is_empty() || headers.iter().any(|(other, _)| other == name) {
            return Err(settings.invalid(&OUTBOX_HEADERS, "must look like `id, eventType=type`, with each header once"));
        }
        headers.push((name.to_owned(), column.to_owned()));
    }
    Ok(headers)
}

impl Config {
    /// The followed tables of which a consumer can keep a copy, which are all but the outboxes.
    pub fn copied_tables<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Arc<Table>> {
        self.user_tables(catalog).filter(|table| !self.output.is_outbox(&table.name))
    }

    /// What would keep the outboxes in `catalog` from giving events: each table, with the fault and its remedy.
    pub fn outbox_faults(&self, catalog: &Catalog) -> Vec<(TableName, String)> {
        let Some(rules) = &self.output.outbox else { return Vec::new() };
        let mut faults = Vec::new();
        for name in rules.tables.names() {
            let shown = name.to_string();
            let fault = if catalog.table(&name.database, &name.table).is_none_or(|table| table.name != name) {
                "is not there. Check its spelling and letter case, or write a pattern for a table that is yet to be created"
            } else if !self.follows(&name, catalog.name_case()) {
                "is excluded. Include it in `filter`"
            } else {
                continue;
            };
            faults.push((name, format!("the outbox table {shown:?} {fault}")));
        }
        let outboxes = self.user_tables(catalog).filter(|table| rules.tables.contains(&table.name));
        faults.extend(outboxes.filter_map(|table| Some((table.name.clone(), self.outbox_fault(table, catalog)?))));
        faults
    }

    /// What is wrong with the columns of the outbox `table`.
    pub(crate) fn outbox_fault(&self, table: &Table, catalog: &Catalog) -> Option<String> {
        let rules = self.output.outbox.as_ref()?;
        let name = table.name.to_string();
        if let Some((column, part)) = rules.lacked_columns(table).next() {
            let option = part.option();
            return Some(format!("the outbox table {name:?} has no column {column:?}. Add it, or change `{option}`"));
        }
        let column_rules = self.output_on(catalog).column_rules.of_table(table, catalog);
        let is_dropped =
            |column| table.column_index(column).is_some_and(|index| !column_rules[index].allows(ValueUse::Body));
        let is_required = |part| matches!(part, EventPart::Topic | EventPart::Payload);
        let (column, _) = rules.columns().find(|&(column, part)| is_required(part) && is_dropped(column))?;
        Some(format!(
            "the events of {name:?} need the column {column:?}, which `mask` or `exclude_columns` leaves out. Change that rule"
        ))
    }
}
