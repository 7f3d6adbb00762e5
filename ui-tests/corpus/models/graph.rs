//! A graph network on a batch of graphs: gated messages along the edges, a mean for each graph, and a regression.

use dimwise::nn::{Embedding, Linear};
use dimwise::{Result, prelude::*};

dims! { Node, Edge, Graph: Items, Element, Bond, Hidden, Message }

type Nodes<Dev> = Tensor<Float, (Node, Hidden), Dev>;

struct Molecules<Dev: Device> {
    elements: Tensor<Idx<Element>, (Node,), Dev>,
    bonds: Tensor<Float, (Edge, Bond), Dev>,
    senders: Tensor<Idx<Node>, (Edge,), Dev>,
    receivers: Tensor<Idx<Node>, (Edge,), Dev>,
    graph_of: Tensor<Idx<Graph>, (Node,), Dev>,
    graphs: Graph,
}

#[derive(Module)]
struct Network<Dev: Device> {
    elements: Embedding<Element, Hidden, Dev>,
    message: Linear<Hidden, Message, Dev>,
    gate: Linear<Bond, Message, Dev>,
    update: Linear<Message, Hidden, Dev>,
    readout: Linear<Hidden, One, Dev>,
}

#[checked]
impl<Dev: Device> Network<Dev> {
    fn pass_messages(&self, x: &Nodes<Dev>, batch: &Molecules<Dev>) -> Result<Nodes<Dev>> {
        let (nodes, device) = (x.axis(Node), &x.device());
        let sent = self.message.forward(&x.index_select(Node, &batch.senders)?);
        let messages = sent * self.gate.forward(&batch.bonds).sigmoid();
        let inbox = Float::zeros((nodes, Message(4)), device).index_add(Node, &batch.receivers, &messages)?;
        let degree = batch.receivers.one_hot(nodes)?.sum(Edge).to_float().clamp_min(1.0);
        Ok(x + self.update.forward(&(inbox / degree.unsqueeze(Last))).tanh())
    }

    fn forward(&self, batch: &Molecules<Dev>) -> Result<Tensor<Float, (Graph,), Dev>> {
        let x = self.pass_messages(&self.elements.forward(&batch.elements)?, batch)?;
        let sums = Float::zeros((batch.graphs, Hidden(4)), &x.device()).index_add(Graph, &batch.graph_of, &x)?;
        let sizes = batch.graph_of.one_hot(batch.graphs)?.sum(Node).to_float().clamp_min(1.0);
        Ok(self.readout.forward(&(sums / sizes.unsqueeze(Last))).squeeze(Last))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let model = Network {
        elements: Embedding::new(Element(4), Hidden(4), rng, &Cpu),
        message: Linear::new(Hidden(4), Message(4), rng, &Cpu),
        gate: Linear::new(Bond(4), Message(4), rng, &Cpu),
        update: Linear::new(Message(4), Hidden(4), rng, &Cpu),
        readout: Linear::new(Hidden(4), One, rng, &Cpu),
    };
    let batch = Molecules {
        elements: Idx::from_vec(vec![2, 0, 3, 1], (Node(4),), &Cpu)?,
        bonds: Float::randn((Edge(4), Bond(4)), rng, &Cpu),
        senders: Idx::from_vec(vec![0, 1, 2, 0], (Edge(4),), &Cpu)?,
        receivers: Idx::from_vec(vec![1, 2, 1, 2], (Edge(4),), &Cpu)?,
        graph_of: Idx::from_vec(vec![0, 0, 0, 2], (Node(4),), &Cpu)?,
        graphs: Graph(4),
    };
    let energies = Float::randn((Graph(4),), rng, &Cpu);
    let predicted = model.forward(&batch)?;
    let loss = (&predicted - energies).square().mean_all();
    println!("{:.4} {:.4?}", loss.item::<f32>()?, predicted.to_vec::<f32>()?);
    Ok(())
}
