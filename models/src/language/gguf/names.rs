//! What GGUF calls a model's tensors, and how it lays them out.

use dimwise::io::LoadOptions;

const QKV: [&str; 3] = ["attn_q", "attn_k", "attn_v"];
const EXPERT_MATRICES: [&str; 3] = ["ffn_gate", "ffn_up", "ffn_down"];

/// Each pair is a layer's name in the module, and then in the file.
pub(in crate::language) struct Names {
    pub outer: &'static [(&'static str, &'static str)],
    /// What comes before a block's number.
    pub blocks: &'static str,
    /// What follows that number.
    pub inner: Vec<(&'static str, &'static str)>,
    pub experts: Option<ExpertNames>,
    /// The size of a head, if the file has the two features of each rotated pair side by side.
    pub interleaved: Option<usize>,
    /// Whether the file's norms hold their scales, where the module's hold those less one.
    pub norms_add_one: bool,
}

#[derive(Clone, Copy)]
pub(in crate::language) struct ExpertNames {
    /// What comes before an expert's number.
    pub list: &'static str,
    /// In the order gate, up, down.
    pub matrices: [&'static str; 3],
}

impl Names {
    pub(super) fn load_options(&self) -> LoadOptions {
        let (mut options, blocks) = (LoadOptions::new(), self.blocks);
        for factors in ["rope_freqs.weight", "rope_factors_long.weight", "rope_factors_short.weight"] {
            options = options.ignore_unexpected(factors);
        }
        if let Some(ExpertNames { list, matrices }) = self.experts {
            for (ours, theirs) in matrices.into_iter().zip(EXPERT_MATRICES) {
                let expert = |number| format!("{blocks}.*.{list}.{number}.{ours}.weight");
                options = options.unstack(&format!("blk.*.{theirs}_exps.weight"), &expert('#'));
                // The first files of Mixtral have a tensor for each expert.
                options = options.rename(&format!("blk.*.{theirs}.*.weight"), &expert('*'));
            }
        }
        for (ours, theirs) in self.outer {
            options = options.rename(&format!("{theirs}.*"), &format!("{ours}.*"));
        }
        for (ours, theirs) in &self.inner {
            options = options.rename(&format!("blk.*.{theirs}.*"), &format!("{blocks}.*.{ours}.*"));
        }
        let ours =
            |theirs| self.inner.iter().find(|pair| pair.1 == theirs).map(|pair| format!("{blocks}.*.{}.*", pair.0));
        if let [Some(queries), Some(keys), Some(values)] = QKV.map(ours) {
            options = options.split("blk.*.attn_qkv.*", &[&queries, &keys, &values], 0);
            if let Some(head_dim) = self.interleaved {
                let order = move |rows| halves_from_pairs(rows, head_dim);
                options = options.reorder_rows(&queries, order).reorder_rows(&keys, order);
            }
        }
        options
    }

    /// The file's name for a member. An expert's matrix has that of the stack which it is in.
    pub(super) fn in_file(&self, member: &str) -> Option<String> {
        let (layer, part) = member.rsplit_once('.')?;
        let find = |pairs: &[(&str, &'static str)], name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
        if let Some(name) = find(self.outer, layer) {
            return Some(format!("{name}.{part}"));
        }
        let (block, layer) = layer.strip_prefix(self.blocks)?.strip_prefix('.')?.split_once('.')?;
        if let Some(name) = find(&self.inner, layer) {
            return Some(format!("blk.{block}.{name}.{part}"));
        }
        let experts = self.experts.filter(|experts| layer.starts_with(experts.list))?;
        let matrix = experts.matrices.iter().position(|matrix| layer.ends_with(matrix))?;
        Some(format!("blk.{block}.{}_exps.{part}", EXPERT_MATRICES[matrix]))
    }

    /// For each of the file's rows of the tensor `name`, the module's row, if they differ.
    pub(super) fn file_order(&self, name: &str, rows: usize) -> Option<Vec<usize>> {
        let head_dim = self.interleaved.filter(|_| name.split('.').any(|part| QKV[..2].contains(&part)))?;
        Some((0..rows).map(|row| row - row % head_dim + row % 2 * (head_dim / 2) + row % head_dim / 2).collect())
    }
}

/// For each of the module's rows, the file's. Rows that make no whole heads stay, for the loader to refuse their shape.
fn halves_from_pairs(rows: usize, head_dim: usize) -> Vec<usize> {
    let half = head_dim / 2;
    let source = |row: usize| row - row % head_dim + 2 * (row % half) + row % head_dim / half;
    (0..rows).map(|row| if rows.is_multiple_of(head_dim) { source(row) } else { row }).collect()
}
