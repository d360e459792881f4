//! Composes mail, and hands it to an SMTP server.

use std::time::Duration;

use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use swarm_models::{Secret, root_cause};
use tokio::time::timeout;

use super::ActionError;
use crate::Problem;
use crate::text::excerpt;

const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_SUBJECT: usize = 200;
/// The sender of a draft, which a mail program replaces.
const NOBODY: &str = "brain@localhost";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Security {
    StartTls,
    Tls,
    None,
}

/// The `Mail` settings.
pub(crate) struct MailServer {
    pub host: String,
    pub port: u16,
    pub security: Security,
    pub login: Option<(String, Secret)>,
    pub from: Mailbox,
}

pub(crate) struct Letter(Message);

/// One address, with or without a name.
pub(crate) fn mailbox(text: &str) -> Result<Mailbox, Problem> {
    let parsed = Some(text.trim())
        .filter(|text| text.len() < 500 && !text.contains(char::is_control))
        .and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| {
        Problem::new(
            format!("`{}` is not one mail address", excerpt(text, 80)),
            "write name@example.com, and list several one by one",
        )
    })
}

impl Letter {
    pub fn new(
        post: Option<&MailServer>,
        to: &[Mailbox],
        subject: &str,
        body: &str,
        id: &str,
    ) -> Result<Self, Problem> {
        let from = post.map_or_else(|| mailbox(NOBODY), |post| Ok(post.from.clone()))?;
        let builder = Message::builder()
            .message_id(Some(format!("<{id}@{}>", from.email.domain())))
            .from(from)
            // It also turns each line break into a space.
            .subject(excerpt(subject, LONGEST_SUBJECT))
            .header(ContentType::TEXT_PLAIN);
        let message = to.iter().cloned().fold(builder, |builder, to| builder.to(to)).body(body.to_owned());
        message.map(Self).map_err(|error| Problem::new(format!("the mail cannot be composed: {error}"), "check `To`"))
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.formatted()
    }
}

impl MailServer {
    pub async fn send(&self, letter: &Letter) -> Result<(), ActionError> {
        let settings = "check `Host`, `Port`, `TLS`, `User` and `Password` under `Mail`";
        let mut connection = match timeout(PATIENCE, self.connect()).await {
            Ok(connection) => connection.map_err(|error| self.problem(&root_cause(&error), settings))?,
            Err(_) => return Err(self.problem("it did not answer", settings).into()),
        };
        let sent = match timeout(PATIENCE, connection.send(letter.0.envelope(), &letter.bytes())).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) if error.is_permanent() || error.is_transient() || error.is_client() => {
                Err(self.problem(&error.to_string(), "check the recipients and `From`").into())
            }
            Ok(Err(error)) => Err(ActionError::InDoubt(self.problem(&root_cause(&error), settings))),
            Err(_) => Err(ActionError::InDoubt(self.problem("it fell silent", settings))),
        };
        // The outcome is known, and must not wait for the goodbye.
        tokio::spawn(async move { timeout(PATIENCE, connection.quit()).await });
        sent
    }

    async fn connect(&self) -> Result<AsyncSmtpConnection, lettre::transport::smtp::Error> {
        let hello = ClientId::default();
        let tls = || TlsParameters::new(self.host.clone());
        let wrapped = (self.security == Security::Tls).then(tls).transpose()?;
        let mut connection =
            AsyncSmtpConnection::connect_tokio1((&*self.host, self.port), Some(PATIENCE), &hello, wrapped, None)
                .await?;
        if self.security == Security::StartTls {
            connection.starttls(tls()?, &hello).await?;
        }
        if let Some((user, password)) = &self.login {
            connection.auth(DEFAULT_MECHANISMS, &Credentials::new(user.clone(), password.expose().into())).await?;
        }
        Ok(connection)
    }

    fn problem(&self, why: &str, hint: &str) -> Problem {
        let why = self.login.iter().fold(why.to_owned(), |why, (_, password)| why.replace(password.expose(), "***"));
        Problem::new(format!("the mail server {}:{}: {}", self.host, self.port, excerpt(&why, 300)), hint)
    }
}
