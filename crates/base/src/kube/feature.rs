//! The one table of what each Kubernetes release gates.

use super::KubeVersion;

/// Something that only some releases do.
///
/// A server compiles new CEL rules against the libraries of the release before it, so that a
/// cluster can roll back. A library's release here is thus one later than the one that added it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    // Fields of a CRD. A `…Field` is known to the decoder, but dropped until its feature is on.
    ValidationRulesField,
    ValidationRules,
    MessageExpression,
    /// `reason` and `fieldPath` in a rule.
    RuleReasonAndFieldPath,
    OptionalOldSelfField,
    OptionalOldSelf,
    SelectableFieldsField,
    SelectableFields,
    /// `observedGeneration` in the status of a CRD, and in its conditions.
    ObservedGenerationField,
    /// The formats `k8s-short-name` and `k8s-long-name`.
    NameFormats,
    /// The formats `int32`, `int64`, `float` and `double` limit a number's range.
    NumberFormats,
    /// A pattern may name a group as `(?<name>`, which came with Go 1.22.
    ShortGroupNames,
    /// A pattern may write `\p{Letter}` or `\p{greek}`, which came with Go 1.25.
    ClassAliases,
    /// A branch of `anyOf` and its like may say `additionalProperties: false`.
    ClosedCombinatorBranches,
    /// An update may keep a value that the schema has since come to reject.
    Ratcheting,
    /// A write of the status subresource may keep such a value too.
    StatusRatcheting,

    // The CEL language and its libraries.
    GlobalMatches,
    AuthorizerLibrary,
    /// `fieldSelector` and `labelSelector` on a check of the authorizer.
    AuthorizerSelectors,
    MixedNumberComparisons,
    Optionals,
    QuantityLibrary,
    /// The items of a literal must have one type. Before, they only had to be assignable.
    IdenticalLiteralItems,
    StringFormatting,
    SetsLibrary,
    /// The first argument of `matches` is validated against the syntax of patterns, even where it
    /// is the text.
    PatternLiteralCheck,
    FormatStringCheck,
    NetworkLibrary,
    FormatLibrary,
    /// `self.namespace` may stand for `self.__namespace__`.
    KeywordFields,
    /// `optMap` and `optFlatMap` may follow another macro.
    OptionalMapOfAnything,
    TwoVariableMacros,
    /// `first`, `last`, `unwrapOpt` and `optional.unwrap`.
    OptionalListFunctions,
    /// An escape in a string must name a character, which half of a UTF-16 pair is not.
    SurrogateCheck,
    SemverLibrary,
    /// `sort`, `sortBy`, `distinct`, `flatten`, `reverse`, `slice` and `lists.range`.
    ListsExtension,
    /// A name after a dot may be in backticks. It came with the parser, and so is not held back a
    /// release.
    QuotedFields,

    // The cost estimate.
    /// String functions and conversions say how large their result is.
    CostResultSizes,
    /// `has()` costs what its operand does.
    CostPresenceOperand,
    /// `has()` costs one more.
    CostPresenceTest,
    /// A string literal is measured in characters, not bytes.
    CostLiteralCharacters,
    /// A string with `enum` is as long as its longest value.
    CostEnumLength,
    /// Reading a quantity costs a pass over the string.
    CostQuantityParsing,
    /// The result of `map` or `filter` is as large as its input.
    CostMacroResultSize,
    /// `==` is cheap on addresses, quantities and URLs.
    CostLibraryEquality,
    /// Sizes follow values through literals, variables, `dyn()` and optionals.
    CostSizeTracking,
    /// `maxLength` bounds an int-or-string.
    CostIntOrStringLength,
    /// A resource's `metadata.name` and `metadata.generateName` are no longer than a name can be.
    CostNameLength,
    /// `matches(text, pattern)` costs what `text.matches(pattern)` does.
    CostGlobalMatches,
}

impl Feature {
    /// The first and last minor release with the feature.
    pub(super) const fn minors(self) -> (u16, u16) {
        let first = match self {
            Self::CostPresenceTest => return (28, 28),
            Self::ValidationRulesField => 23,
            Self::ValidationRules => 25,
            Self::CostResultSizes => 26,
            Self::MessageExpression => 27,
            Self::RuleReasonAndFieldPath
            | Self::GlobalMatches
            | Self::AuthorizerLibrary
            | Self::CostPresenceOperand
            | Self::CostLiteralCharacters => 28,
            Self::OptionalOldSelfField
            | Self::MixedNumberComparisons
            | Self::Optionals
            | Self::QuantityLibrary
            | Self::IdenticalLiteralItems
            | Self::CostEnumLength => 29,
            Self::OptionalOldSelf
            | Self::SelectableFieldsField
            | Self::ShortGroupNames
            | Self::Ratcheting
            | Self::StringFormatting
            | Self::SetsLibrary
            | Self::PatternLiteralCheck
            | Self::CostQuantityParsing
            | Self::CostMacroResultSize => 30,
            Self::SelectableFields
            | Self::ClosedCombinatorBranches
            | Self::FormatStringCheck
            | Self::NetworkLibrary => 31,
            Self::FormatLibrary
            | Self::AuthorizerSelectors
            | Self::KeywordFields
            | Self::OptionalMapOfAnything
            | Self::CostLibraryEquality => 32,
            Self::TwoVariableMacros
            | Self::OptionalListFunctions
            | Self::SurrogateCheck
            | Self::StatusRatcheting
            | Self::CostSizeTracking => 33,
            Self::NameFormats
            | Self::ClassAliases
            | Self::SemverLibrary
            | Self::CostIntOrStringLength => 34,
            Self::ListsExtension | Self::ObservedGenerationField => 35,
            Self::NumberFormats => 36,
            Self::QuotedFields | Self::CostNameLength | Self::CostGlobalMatches => 37,
        };
        (first, u16::MAX)
    }

    /// The first release with the feature.
    pub const fn since(self) -> KubeVersion {
        KubeVersion::v1(self.minors().0)
    }
}
