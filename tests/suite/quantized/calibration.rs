use dimwise::nn::{Embedding, Linear, mean_square_inputs};
use dimwise::{Error, ErrorKind, Result, prelude::*, quantized::Choice};

fn layers() -> [Linear<Const<2>, Const<2>>; 3] {
    [0, 1, 2].map(|seed| Linear::new(Const, Const, &mut Rng::new(seed), &Cpu))
}

#[test]
fn means_are_over_every_row_of_every_call() -> Result<()> {
    let (mut layers, stranger) = (layers(), layers());
    layers[1].quantize(Scheme::Q8)?;
    let means = mean_square_inputs(&layers, || {
        layers[0].forward(&tensor![[[1.0, 0.0], [2.0, 3.0]]]).eval()?;
        layers[0].forward(&tensor![-2.0, 0.0]).eval()?;
        layers[0].forward(&Float::ones((Dyn(0), Const::<2>), &Cpu)).eval()?;
        layers[1].forward(&tensor![512.0, 1.0].to_dtype(F16)).eval()?;
        stranger[2].forward(&tensor![1.0, 1.0]).eval()
    })?;
    let expected = [("0.weight".to_owned(), vec![3.0, 3.0]), ("1.weight".to_owned(), vec![262_144.0, 1.0])];
    assert_eq!(means, expected.into());
    Ok(())
}

#[test]
fn a_table_counts_only_as_an_output_layer() -> Result<()> {
    let table = Embedding::new(Dyn(3), Const::<2>, &mut Rng::new(0), &Cpu);
    assert!(mean_square_inputs(&table, || table.forward(&tensor![1])?.eval())?.is_empty());
    assert_eq!(mean_square_inputs(&table, || table.logits(&tensor![2.0, 3.0]).eval())?["weight"], [4.0, 9.0]);
    Ok(())
}

#[test]
fn recordings_nest_and_end_with_a_failure() -> Result<()> {
    let [layer, ..] = layers();
    let run = |value: f64| layer.forward(&Float::full((Const::<2>,), value, &Cpu)).eval();
    let outer = mean_square_inputs(&layer, || {
        run(1.0)?;
        assert_eq!(mean_square_inputs(&layer, || run(3.0))?["weight"], [9.0; 2]);
        assert!(mean_square_inputs(&layer, || Err(Error::new(ErrorKind::Value, "stop"))).is_err());
        Ok(())
    })?;
    assert_eq!(outer["weight"], [5.0; 2]);

    let blank = layer.to(&Meta);
    let unread = mean_square_inputs(&blank, || {
        let _ = blank.forward(&Float::ones((Const::<2>,), &Meta));
        Ok(())
    });
    assert!(unread.unwrap_err().to_string().contains("cannot measure the inputs of `weight`"));
    Ok(())
}

#[test]
fn measured_inputs_lower_the_error_of_the_outputs() -> Result<()> {
    let rng = &mut Rng::new(0);
    let layer = Linear::new(Const::<256>, Const::<32>, rng, &Cpu);
    let spread = (Float::randn((Const::<256>,), rng, &Cpu) * 1.5).exp();
    let [seen, unseen] = [(); 2].map(|()| Float::randn((Dyn(32), Const::<256>), rng, &Cpu) * &spread);
    let means = mean_square_inputs(&layer, || layer.forward(&seen).eval())?;
    let error = |is_informed: bool| {
        let mut quantized = layer.clone();
        let importance = |name: &str| is_informed.then(|| means[name][..].into());
        quantized.quantize_by(&|name, _| Some(Choice { scheme: Scheme::Q4_K, importance: importance(name) }))?;
        (quantized.forward(&unseen) - layer.forward(&unseen)).square().sum_all().item::<f32>()
    };
    assert!(error(true)? < 0.5 * error(false)?);
    Ok(())
}
