//! Diagnoses a failure, tries again with the mends that it calls for, and does that until no more are found.

use super::attempt::{Attempt, Runner};
use super::subject::Subject;
use super::{amend, preprocessed};
use crate::base::error::Result;
use crate::base::text;
use crate::diagnose::mend::Action;
use crate::diagnose::{self, Findings, LAST_RESORT, Prescription};
use crate::model::args::Invocation;

/// One mend often uncovers the need for the next, since each of nvcc's steps stops the ones after it.
const ATTEMPT_LIMIT: usize = 8;

/// What the user is to see.
pub struct Outcome {
    /// One attempt, or one for each part of a command that was split up.
    pub attempts: Vec<Attempt>,
    /// One line for each mend in those attempts.
    pub notices: Vec<String>,
    pub advice: Option<String>,
    /// Whether this is the attempt whose first messages were shown as they came.
    pub is_first_attempt: bool,
}

impl Outcome {
    pub fn of(first: Attempt) -> Self {
        Self { attempts: vec![first], notices: Vec::new(), advice: None, is_first_attempt: true }
    }

    pub fn last(&self) -> &Attempt {
        self.attempts.last().expect("an outcome starts with an attempt")
    }

    pub fn last_mut(&mut self) -> &mut Attempt {
        self.attempts.last_mut().expect("an outcome starts with an attempt")
    }
}

/// What is wrong with an attempt, less the mends in `tried`.
pub fn examine(subject: &Subject, command: &Invocation, attempt: &mut Attempt, tried: &[Action]) -> Findings {
    let errors = &mut attempt.transcript.errors;
    subject.annotate(errors);
    let mut situation = subject.situation(command);
    situation.toolkit_is_system = tried.contains(&Action::ToolkitAsSystem);
    let is_new = |prescription: &Prescription| !tried.contains(&prescription.mend.action);

    let mut findings = diagnose::diagnose(&subject.diagnoses(), errors, &situation);
    findings.prescriptions.retain(is_new);
    if findings.prescriptions.is_empty() && subject.may_use(&LAST_RESORT) {
        findings.prescriptions = diagnose::diagnose(&[&LAST_RESORT], errors, &situation).prescriptions;
        findings.prescriptions.retain(is_new);
    }
    findings
}

/// The mends of one command.
struct Rounds<'a> {
    subject: &'a Subject<'a>,
    original: &'a Invocation,
    /// The mends in the best attempt so far, and its command.
    kept: Vec<Prescription>,
    command: Invocation,
    /// Every mend that was kept, did not help, or was found unsafe.
    tried: Vec<Action>,
    /// Why a mend was not made.
    refusal: Option<String>,
    /// The source's own configuration macros, once a mend has needed them.
    configuration: Option<Vec<String>>,
}

/// `outcome` holds one failed attempt at `command`. The result holds the attempt that succeeded or got furthest.
pub fn mend(runner: &mut Runner, subject: &Subject, command: &Invocation, mut outcome: Outcome) -> Outcome {
    let mut rounds = Rounds {
        subject,
        original: command,
        kept: Vec::new(),
        command: command.clone(),
        tried: Vec::new(),
        refusal: None,
        configuration: None,
    };
    let source_count = command.positions(|arg| subject.driver.is_source(command, arg)).len();
    for round in 1.. {
        let mut findings = examine(subject, &rounds.command, outcome.last_mut(), &rounds.tried);
        findings.prescriptions.retain(|it| source_count <= 1 || it.mend.action.suits_every_source());
        outcome.advice = rounds.refusal.clone().or(findings.advice);
        if findings.prescriptions.is_empty() || round == ATTEMPT_LIMIT {
            break;
        }
        if subject.machine.settings.strict {
            outcome.advice = outcome.advice.or_else(|| strict_refusal(&findings.prescriptions));
            break;
        }
        // If a mend cannot be written or run, the compiler's own errors still stand.
        if let Ok(Some(better)) = rounds.try_with(runner, findings.prescriptions, outcome.last()) {
            outcome = Outcome { is_first_attempt: false, ..Outcome::of(better) };
        }
        if !outcome.last().can_be_improved() || runner.interrupted_with().is_some() {
            break;
        }
    }
    let notices = rounds.kept.into_iter().map(|prescription| prescription.mend.notice);
    outcome.notices = text::unique(notices);
    outcome
}

pub fn strict_refusal(prescriptions: &[Prescription]) -> Option<String> {
    let name = prescriptions.iter().map(|prescription| prescription.name).find(|name| *name != LAST_RESORT.name)?;
    Some(format!("strict mode does not try again; without GPUSHIM_STRICT, the mend `{name}` would"))
}

impl Rounds<'_> {
    /// Makes one attempt with these mends added, and returns it if it is better than `best`.
    fn try_with(&mut self, runner: &mut Runner, new: Vec<Prescription>, best: &Attempt) -> Result<Option<Attempt>> {
        self.tried.extend(new.iter().map(|prescription| prescription.mend.action.clone()));
        let all = [self.kept.as_slice(), &new].concat();
        let command = self.amended(runner, &all)?;
        if !self.standard_is_safe(runner, &all, &command)? {
            return Ok(None);
        }
        let mut attempt = runner.another_attempt(command.words())?;
        if !attempt.status.success() {
            let further = examine(self.subject, &command, &mut attempt, &self.tried).prescriptions;
            let further = further.into_iter().filter(|prescription| prescription.name != LAST_RESORT.name);
            let mendable: Vec<_> = further.flat_map(|prescription| prescription.errors).collect();
            let (before, after) = (&best.transcript.errors, &attempt.transcript.errors);
            if !new.iter().any(|prescription| diagnose::has_helped(prescription, before, after, &mendable)) {
                return Ok(None);
            }
        }
        self.kept = all;
        self.command = command;
        Ok(Some(attempt))
    }

    fn amended(&mut self, runner: &mut Runner, prescriptions: &[Prescription]) -> Result<Invocation> {
        let actions: Vec<_> = prescriptions.iter().map(|prescription| &prescription.mend.action).collect();
        let includes_early = |action: &&Action| matches!(action, Action::Prepend(text) if text.contains("#include"));
        if self.configuration.is_none() && actions.iter().any(includes_early) {
            self.configuration = Some(preprocessed::configuration(runner, self.subject, &self.command)?);
        }
        amend::apply(self.subject, self.original, &actions, self.configuration.as_deref().unwrap_or_default())
    }

    /// A header that lays a struct out by `__cplusplus` would make this object disagree with the build's others.
    /// This is asked before every attempt, since a header that was missing before hid the text after it.
    fn standard_is_safe(&mut self, runner: &mut Runner, all: &[Prescription], raised: &Invocation) -> Result<bool> {
        let year_of = |prescription: &Prescription| match prescription.mend.action {
            Action::RaiseStandard(year) => Some(year),
            _ => None,
        };
        let (raises, others): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|it| year_of(it).is_some());
        let Some(year) = raises.iter().filter_map(year_of).max() else {
            return Ok(true);
        };
        let unraised = self.amended(runner, &others)?;
        if preprocessed::is_the_same(runner, self.subject, [&unraised, raised], &raises[0].errors[0])? {
            return Ok(true);
        }
        self.refusal = Some(format!(
            "a header needs C++{year}, and this project's own text reads differently under it, so every file must \
             be raised; rebuild from clean with `gpushim run --min-std {year} -- COMMAND`"
        ));
        Ok(false)
    }
}
