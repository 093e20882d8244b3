//! `CREATE`, `ALTER` and `DROP DATABASE`.

use rowtide_charset::{Charset, Collation};

use super::Applier;
use crate::ast::{CharsetOption, Encoding, IfPresent};
use crate::{Change, Edit};

impl Applier<'_> {
    pub(super) fn create_database(&mut self, name: &str, if_present: IfPresent, encoding: &Encoding) {
        if self.catalog.has_database(name) {
            match if_present {
                IfPresent::Keep => return,
                IfPresent::Replace => self.drop_database(name, true),
                IfPresent::Fail => self.edit(Edit::DropDatabase { name: self.stored_database(name) }),
            }
        }
        let charset = self.database_default(encoding.charset);
        self.put_database(name, charset, self.database_collation(charset, encoding));
        let database = self.stored_database(name);
        self.applied.changes.extend(charset.map(|charset| Change::DatabaseCreate { database, charset }));
    }

    pub(super) fn alter_database(&mut self, name: &str, encoding: &Encoding) {
        let mut charset = None;
        if encoding.charset != CharsetOption::Absent {
            charset = self.database_default(encoding.charset);
            self.put_database(name, charset, self.database_collation(charset, encoding));
        } else if let Some(kept) = self.catalog.database_charset(name).filter(|_| encoding.collation.is_some()) {
            self.put_database(name, Some(kept), self.database_collation(Some(kept), encoding));
        }
        self.applied.changes.push(Change::DatabaseAlter { database: self.stored_database(name), charset });
    }

    pub(super) fn drop_database(&mut self, name: &str, if_exists: bool) {
        let database = self.stored_database(name);
        let present = self.catalog.has_database(name);
        if present {
            self.edit(Edit::DropDatabase { name: database.clone() });
        }
        if present || !if_exists {
            self.applied.changes.push(Change::DatabaseDrop { database });
        }
    }

    pub(super) fn put_database(&mut self, name: &str, charset: Option<Charset>, collation: Option<Collation>) {
        let known = (self.catalog.database_charset(name), self.catalog.database_collation(name));
        if !self.catalog.has_database(name) || known != (charset, collation) {
            let name = self.stored_database(name);
            self.edit(match charset {
                Some(charset) => Edit::PutDatabase { name, charset, collation },
                None => Edit::MarkDatabaseUnknown { name },
            });
        }
    }

    fn database_default(&self, option: CharsetOption) -> Option<Charset> {
        match option {
            CharsetOption::Absent | CharsetOption::Inherited => self.session.server_charset,
            CharsetOption::Named(charset) => Some(charset),
            CharsetOption::Unclear => None,
        }
    }

    fn database_collation(&self, charset: Option<Charset>, encoding: &Encoding) -> Option<Collation> {
        let charset = charset.filter(|&charset| charset != Charset::BINARY)?;
        match (encoding.charset, encoding.collation.as_deref()) {
            (CharsetOption::Absent, None) => self.session.server_collation,
            (CharsetOption::Inherited, None) if !self.session.version.is_mariadb() => self.session.server_collation,
            (_, name) => self.session.collation(charset, name),
        }
    }

    fn stored_database(&self, name: &str) -> String {
        self.catalog.name_case().stored(name)
    }
}
