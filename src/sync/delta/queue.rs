//! Asks about a subscription, without opening or advancing it.

use serde_json::Value;
use url::Url;

use super::token::{Listed, Token, Tokens};
use crate::error::{Error, ErrorKind, Result};
use crate::http::{Reply, Request};
use crate::odata::LinkGuard;
use crate::streams::Delta;
use crate::sync::fetch::Channel;

/// A provider's helper set and function.
pub struct Queue<'a> {
    pub channel: &'a Channel,
    pub helpers: &'a Delta,
}

impl Queue<'_> {
    /// Whether the user is subscribed, if the service can say.
    pub async fn is_subscribed(&self) -> Result<Option<bool>> {
        let Some(url) = &self.helpers.subscribed else {
            return Ok(None);
        };
        // Gateway wraps the flag in the function's name; others do not.
        let flag = |reply: &Value| {
            let mut places = reply.as_object()?.values().chain([reply]);
            places.find_map(|place| place["SubscribedFlag"].as_bool())
        };
        self.ask(url, flag).await.map(Some)
    }

    /// The subscription's tokens; none if the service has no list.
    pub async fn tokens(&self) -> Result<Tokens> {
        let entry = |row: &Value| {
            let token = Token(row["DeltaToken"].as_str()?.to_owned());
            Some(Listed {
                token,
                is_initial_load: row["IsInitialLoad"].as_bool()?,
            })
        };
        let page = |reply: &Value| {
            let entries: Option<Vec<Listed>> =
                reply["results"].as_array()?.iter().map(entry).collect();
            Some((entries?, reply["__next"].as_str().map(str::to_owned)))
        };
        let (mut listed, mut guard, mut next) =
            (Vec::new(), LinkGuard::default(), self.helpers.links.clone());
        while let Some(url) = next {
            let (entries, link) = self.ask(&url, page).await?;
            guard.admit(&url, !entries.is_empty())?;
            listed.extend(entries);
            next = link
                .map(|link| self.channel.client.resolve(&url, &link))
                .transpose()?;
        }
        Ok(Tokens::new(listed))
    }

    async fn ask<T: Send>(
        &self,
        url: &Url,
        read: impl Fn(&Value) -> Option<T> + Sync,
    ) -> Result<T> {
        let parse = |reply: Reply| {
            let answer = serde_json::from_slice(reply.body())
                .ok()
                .and_then(|json: Value| read(&json["d"]));
            let fault = || {
                Error::new(
                    ErrorKind::BadReply,
                    "SAP's reply about the delta subscription cannot be read.",
                )
            };
            std::future::ready(answer.ok_or_else(fault))
        };
        self.channel
            .client
            .fetch(&self.channel.meter, |_| Request::json(url.clone()), parse)
            .await
    }
}
