//! The usual masks, made with their meaning and with no comparison to get wrong.

use super::{Hide, Keep};
use crate::backend::Device;
use crate::base::{Bool, ErrorKind, Int, Result, error};
use crate::shape::{Dim, Dims, Dyn, One, Positions};
use crate::tensor::{Tensor, bounds::IsInt};

impl<D: Dims, Dev: Device> Keep<Tensor<Bool, D, Dev>> {
    /// Keeps the first `lengths` of the `positions`, which become the last axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq: Positions }
    /// assert_close!(Keep::first(&tensor![2, 0], Seq(2))?.kept(), tensor![[true, true], [false, false]]);
    /// assert!(Keep::first(&tensor![3], Seq(2)).is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a length is negative, or more than the positions.
    #[track_caller]
    #[doc(alias = "sequence_mask", alias = "from_lengths")]
    pub fn first<Lead: Dims<Push<Seq> = D>, Seq: Positions>(
        lengths: &Tensor<impl IsInt, Lead, Dev>,
        positions: Seq,
    ) -> Result<Self> {
        within("Keep::first", lengths, positions).map(Keep)
    }
}

impl<D: Dims, Dev: Device> Hide<Tensor<Bool, D, Dev>> {
    /// Hides all but the first `lengths` of the `positions`. It is [`Keep::first`], as a `Hide`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(Hide::after(&tensor![1], Dyn(3))?.hidden(), tensor![[false, true, true]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Keep::first`].
    #[track_caller]
    pub fn after<Lead: Dims<Push<Seq> = D>, Seq: Positions>(
        lengths: &Tensor<impl IsInt, Lead, Dev>,
        positions: Seq,
    ) -> Result<Self> {
        Ok(Hide(!within("Hide::after", lengths, positions)?))
    }

    /// Hides each of the `ids` that is `padding`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(Hide::padding(&tensor![7, 3, 0], 0).kept(), tensor![true, true, false]);
    /// ```
    #[track_caller]
    pub fn padding(ids: &Tensor<impl IsInt, D, Dev>, padding: i64) -> Self {
        Hide(Tensor::wrap(ids.raw.eq(padding), ids.dims))
    }
}

impl<Query: Dim, Key: Dim, Dev: Device> Hide<Tensor<Bool, (Query, Key), Dev>> {
    /// Hides the keys that come after each query. As with [`causal`](crate::options::AttentionOptions::causal), the
    /// queries are the last of the keys' positions.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq: Positions }
    /// let later = Hide::future(Seq(2), Prime(Seq(3)), &Cpu);
    /// assert_close!(later.hidden(), tensor![[false, false, true], [false, false, false]]);
    /// ```
    #[track_caller]
    #[doc(alias = "causal_mask", alias = "generate_square_subsequent_mask")]
    pub fn future(queries: Query, keys: Key, device: &Dev) -> Self {
        let all = Bool::ones((queries, keys), device);
        Hide(all.triu(keys.size() as isize - queries.size() as isize + 1))
    }
}

#[track_caller]
fn within<Lead: Dims, Seq: Dim, Dev: Device>(
    op: &'static str,
    lengths: &Tensor<impl IsInt, Lead, Dev>,
    positions: Seq,
) -> Result<Tensor<Bool, Lead::Push<Seq>, Dev>> {
    let device = &lengths.device();
    // Looking each length up checks it as any index is, so a GPU need not wait.
    let possible = Int::arange(Dyn(positions.size() + 1), device);
    let ends =
        lengths.raw.embedding(&possible.retyped((possible.dims.0, One)).raw).map_err(|error| match error.kind() {
            ErrorKind::Index => {
                error!(Index, "a length is negative, or more than the positions {positions:?}").in_op(op)
            }
            _ => error,
        })?;
    Tensor::try_wrap(ends.gt(&Int::arange(positions, device).raw), lengths.dims.push(positions))
}
