//! Decides when a cached copy is used, and what a server's reply does to it. URLs and images share
//! these rules.

use jiff::Timestamp;

use super::Fetcher;
use super::cache::{Answer, Entry, Revision};
use crdvet_base::failure::Failure;

/// Something that the cache may have.
pub struct Wanted {
    /// It says what the content is wanted as, so that a copy is only used as what it was checked to
    /// be.
    pub key: String,
    /// For messages. It has no query.
    pub name: String,
    /// What shares one note when it cannot be reached: the origin of a URL, or the name of an
    /// image.
    pub server: String,
    /// Whether a digest names the content, so that a copy is never out of date.
    pub is_pinned: bool,
}

pub enum Lookup {
    /// No request is needed.
    Cached(Answer),
    /// The server must be asked. This holds the copy that it may confirm, or that may stand in for
    /// it.
    Ask(Option<Entry>),
}

/// What came of asking the server.
pub enum Reply {
    /// The body has already been read as what was asked for.
    Changed {
        body: Vec<u8>,
        revision: Revision,
        may_store: bool,
    },
    Unchanged {
        revision: Revision,
        may_store: bool,
    },
    Missing,
    /// The body was something else, for this reason.
    Unusable(String),
    Unreachable(Failure),
}

impl Fetcher<'_> {
    pub(super) fn look_up(&mut self, wanted: &Wanted) -> Result<Lookup, Failure> {
        let Some(copy) = self.cache.read(&wanted.key) else {
            if self.options.offline {
                let message = format!(
                    "`{}` is not in the cache, and the run is offline",
                    wanted.name
                );
                return Err(Failure::new(message).help(
                    "run once with `--offline=false`, and keep the cache's folder; \
                     a file that is served with `no-store` is kept only if it is pinned",
                ));
            }
            return Ok(Lookup::Ask(None));
        };
        let is_found = matches!(copy.answer, Answer::Found(_));
        if self.options.offline || (wanted.is_pinned && is_found) {
            return Ok(Lookup::Cached(copy.answer));
        }
        if !self.options.refresh && copy.revision.freshness.is_fresh(Timestamp::now()) {
            self.add_note(
                "some downloads came from the cache, as their server allows; `--refresh` asks it again",
            );
            return Ok(Lookup::Cached(copy.answer));
        }
        Ok(Lookup::Ask(Some(copy)))
    }

    /// The revision that the server is asked to confirm. `--refresh` wants the content itself.
    pub(super) fn revision_to_confirm<'e>(&self, copy: Option<&'e Entry>) -> Option<&'e Revision> {
        if self.options.refresh {
            return None;
        }
        copy.map(|copy| &copy.revision)
    }

    /// Brings the cache up to date with the reply, and gives the answer that the run goes on with.
    pub(super) fn settle(
        &mut self,
        wanted: &Wanted,
        copy: Option<Entry>,
        reply: Reply,
    ) -> Result<Answer, Failure> {
        let (answer, revision, may_store) = match reply {
            Reply::Changed {
                body,
                revision,
                may_store,
            } => (Answer::Found(body), revision, may_store),
            Reply::Unchanged {
                revision,
                may_store,
            } => {
                let Some(copy) = copy else {
                    return Err(Failure::new(format!(
                        "the server confirmed `{}`, which has no copy",
                        wanted.name
                    )));
                };
                (copy.answer, revision, may_store)
            }
            // This overwrites the copy, so that a deleted file does not come back in the next
            // outage. It also lets an offline run go on to the next schema location, as this run
            // does.
            Reply::Missing => (Answer::Missing, Revision::expired(), true),
            Reply::Unusable(reason) => {
                // A good copy is kept, since the reply may be a proxy's error page.
                if copy.is_some_and(|copy| matches!(copy.answer, Answer::Found(_))) {
                    return Ok(Answer::Unusable(reason));
                }
                (Answer::Unusable(reason), Revision::expired(), true)
            }
            Reply::Unreachable(failure) => return self.use_copy_in_outage(wanted, copy, failure),
        };
        Ok(self.replace_copy(wanted, Entry { answer, revision }, may_store))
    }

    fn replace_copy(&mut self, wanted: &Wanted, entry: Entry, may_store: bool) -> Answer {
        if !may_store && !wanted.is_pinned {
            self.cache.remove(&wanted.key);
        } else if let Err(note) = self.cache.write(&wanted.key, &entry) {
            self.add_note(&note);
        }
        entry.answer
    }

    /// Uses the copy in place of a server that cannot be reached.
    fn use_copy_in_outage(
        &mut self,
        wanted: &Wanted,
        copy: Option<Entry>,
        failure: Failure,
    ) -> Result<Answer, Failure> {
        let Some(copy) = copy else {
            return Err(failure);
        };
        if self.options.refresh {
            return Err(failure);
        }
        // A schema location has a file for each kind, and one note says enough about its server.
        if self.servers_with_outage.insert(wanted.server.clone()) {
            let checked_at = copy.revision.freshness.checked_at();
            self.add_note(&format!(
                "{}; the cache was used instead, as of {checked_at}",
                failure.message
            ));
        }
        Ok(copy.answer)
    }
}
