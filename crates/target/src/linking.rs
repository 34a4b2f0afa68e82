//! Decides how code may refer to each symbol.
//!
//! The code is position-independent under every model. The model only says how much may be assumed
//! about where symbols end up.

use bisel_emit::Platform;
use bisel_ir::{CallConv, Linkage, Module, Symbol, SymbolData, SymbolKind, TlsModel, Visibility};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationModel {
    /// The object may become part of a shared library.
    Library,
    /// The object becomes part of an executable, so nothing can override its definitions.
    Executable,
}

impl RelocationModel {
    pub fn is_direct(self, data: &SymbolData) -> bool {
        let may_be_null = !data.is_defined() && data.linkage == Linkage::Weak;
        let is_ours = data.is_local()
            || data.visibility == Visibility::Hidden
            || (self == RelocationModel::Executable && data.dso_local && data.is_defined());
        is_ours && !may_be_null && !matches!(data.kind, SymbolKind::Ifunc { .. })
    }
}

pub struct Linking<'m> {
    pub module: &'m Module,
    pub platform: &'static Platform,
    pub model: RelocationModel,
    /// By symbol: the model's answer, kept apart because it is asked so often.
    pub direct: &'m [bool],
}

impl Linking<'_> {
    /// Whether the symbol is at a fixed distance from the code. If not, its address is in the GOT.
    #[inline]
    pub fn is_direct(&self, symbol: Symbol) -> bool {
        self.direct.get(symbol.index()).is_some_and(|&direct| direct)
    }

    /// Whether a call must not go through the PLT, which may destroy the extra registers of `fastcc`.
    #[inline]
    pub fn avoids_plt(&self, symbol: Symbol, conv: CallConv) -> bool {
        self.module
            .symbols
            .get(symbol.index())
            .is_some_and(|data| data.no_plt || conv == CallConv::Fast)
            && !self.is_direct(symbol)
    }

    /// The cheapest model that is right for a thread-local symbol.
    pub fn tls_model(&self, symbol: Symbol) -> TlsModel {
        let data = self.module.symbol(symbol);
        let least = match self.model {
            RelocationModel::Library => TlsModel::GeneralDynamic,
            RelocationModel::Executable if self.is_direct(symbol) => TlsModel::LocalExec,
            RelocationModel::Executable => TlsModel::InitialExec,
        };
        data.tls.map_or(least, |asked| asked.max(least))
    }
}
