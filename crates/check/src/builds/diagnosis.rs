//! Why a tool did not build something: a fault in the files, or a lack that is no fault.

use super::snippet::Spot;
use crate::finding::{At, Rule};
use crate::rules::build::BUILD_FAILED;
use crate::rules::document::SYNTAX;
use crdvet_base::build::{Permission, Tool};
use crdvet_base::wording::Help;
use crdvet_yaml::File;

pub enum Diagnosis {
    Fault(Box<BuildFault>),
    /// The checks of the chart's files report the fault, since they need no Helm.
    FaultInChartFiles,
    NotBuilt(NotBuilt),
}

pub struct BuildFault {
    pub rule: &'static Rule,
    pub spot: Spot,
    pub message: String,
    pub help: Option<Help>,
    pub related: Option<(Spot, &'static str)>,
    pub note: Option<String>,
}

impl BuildFault {
    pub fn new(spot: Spot, message: impl Into<String>) -> Self {
        Self {
            rule: &BUILD_FAILED,
            spot,
            message: message.into(),
            help: None,
            related: None,
            note: None,
        }
    }

    /// Returns the file's first syntax error, in the words that a check of the file alone has.
    pub fn syntax_error_in(file: &File) -> Option<Self> {
        let error = file.errors.first()?;
        let spot = Spot {
            file: file.clone(),
            at: At::Text(file.name.clone(), error.span),
        };
        Some(Self {
            rule: &SYNTAX,
            help: error.help.map(Into::into),
            ..Self::new(spot, &error.message)
        })
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<Help>) -> Self {
        self.help = Some(help.into());
        self
    }

    #[must_use]
    pub fn related(mut self, spot: Spot, label: &'static str) -> Self {
        self.related = Some((spot, label));
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.note = Some(note.into());
        self
    }
}

impl From<BuildFault> for Diagnosis {
    fn from(fault: BuildFault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

#[derive(Clone, Debug)]
pub struct NotBuilt {
    pub reason: NotBuiltReason,
    /// What is particular to this build, such as the line that asks for a value.
    pub detail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NotBuiltReason {
    ToolMissing,
    ToolTooOld,
    NotAllowed(Vec<Permission>),
    RequiredValue,
    Dependencies,
    Library,
    OtherKubeVersion,
    /// A file is missing that is generated or private, as one that git ignores is.
    GeneratedFile,
    /// The kustomization or `Chart.yaml` is itself a template.
    Placeholder,
    /// The kustomization's name is in a letter case that this system does not find.
    FileName,
}

impl NotBuiltReason {
    pub fn with(self, detail: impl Into<String>) -> Diagnosis {
        Diagnosis::NotBuilt(NotBuilt {
            reason: self,
            detail: Some(detail.into()),
        })
    }

    /// The reason's name in the JSON report.
    pub fn key(&self) -> &'static str {
        match self {
            Self::ToolMissing => "toolMissing",
            Self::ToolTooOld => "toolTooOld",
            Self::NotAllowed(_) => "notAllowed",
            Self::RequiredValue => "requiredValue",
            Self::Dependencies => "dependencies",
            Self::Library => "library",
            Self::OtherKubeVersion => "otherKubeVersion",
            Self::GeneratedFile => "generatedFile",
            Self::Placeholder => "placeholder",
            Self::FileName => "fileName",
        }
    }

    /// Returns why something was not built, and in brackets the way to build it.
    pub fn explain(&self, tool: Tool) -> String {
        let program = tool.name();
        match self {
            Self::ToolMissing if tool == Tool::Kustomize => {
                "for lack of Kustomize (put `kustomize` or `kubectl` on PATH)".to_owned()
            }
            Self::ToolMissing => "for lack of Helm (put `helm` on PATH)".to_owned(),
            Self::ToolTooOld => format!("since `{program}` is too old (install a newer one)"),
            Self::NotAllowed(permissions) => {
                let names: Vec<_> = permissions.iter().map(|needed| needed.name()).collect();
                format!(
                    "since building would reach the network or run a plugin (`--allow-build {}`)",
                    names.join(",")
                )
            }
            Self::RequiredValue => {
                "for lack of a required value (name a values file under `[[build]]` in crdvet.toml)"
                    .to_owned()
            }
            Self::Dependencies => "for lack of dependencies (`helm dependency build`)".to_owned(),
            Self::Library => {
                "since a library chart has no objects (check a chart that uses it)".to_owned()
            }
            Self::OtherKubeVersion => {
                "since `kubeVersion` excludes the target (`--kube-version`)".to_owned()
            }
            Self::GeneratedFile => {
                "for lack of a generated or private file (create it first)".to_owned()
            }
            Self::Placeholder => "since a placeholder is in the way (fill it in first)".to_owned(),
            Self::FileName => {
                "since Kustomize wants the file's name in lower case (rename it)".to_owned()
            }
        }
    }
}

impl From<NotBuiltReason> for Diagnosis {
    fn from(reason: NotBuiltReason) -> Self {
        Self::NotBuilt(NotBuilt {
            reason,
            detail: None,
        })
    }
}

/// Returns the text between two marks.
pub fn between<'t>(text: &'t str, before: &str, after: &str) -> Option<&'t str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}
