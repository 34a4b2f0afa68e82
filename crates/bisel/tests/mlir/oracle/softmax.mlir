// No pass of `mlir-opt` lowers a softmax.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %all = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %parts = transform.structured.decompose_interface %all : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
