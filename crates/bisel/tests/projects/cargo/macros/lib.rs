use proc_macro::TokenStream;

/// The number of its tokens.
#[proc_macro]
pub fn count(tokens: TokenStream) -> TokenStream {
    tokens.into_iter().count().to_string().parse().unwrap()
}
