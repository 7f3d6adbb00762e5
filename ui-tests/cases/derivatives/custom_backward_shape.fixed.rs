use dimwise::{Result, autograd::CustomOp, prelude::*};

dims! { Batch, Hidden }

struct RowSums;

impl CustomOp<Tensor<Float, (Batch, Hidden)>> for RowSums {
    type Output = Tensor<Float, (Batch,)>;
    const NAME: &str = "row_sums";

    fn forward(&self, x: &Tensor<Float, (Batch, Hidden)>) -> Result<Self::Output> {
        Ok(x.sum(Hidden))
    }

    fn backward(
        &self,
        x: &Tensor<Float, (Batch, Hidden)>,
        _: &Self::Output,
        gradient: &Self::Output,
    ) -> Result<Tensor<Float, (Batch, Hidden)>> {
        let result = x.ones_like() * gradient.slice(s![.., None]);
        Ok(result)
    }
}

fn main() {
    RowSums.apply(&Float::ones((Batch(2), Hidden(3)), &Cpu)).map(drop).unwrap();
}
