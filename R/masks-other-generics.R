# Methods for the generics of other packages, which are added when those load.

# Matrix's generics hide our masks when it is attached later.
add_matrix_methods <- function() {
  # Our namespace is locked by now, and the methods' tables need a home.
  home <- list2env(list(.packageName = "gpubase"), parent = environment(masked))
  for (name in intersect(mask_names, getNamespaceExports("Matrix"))) {
    generic <- getExportedValue("Matrix", name)
    if (is.primitive(generic)) generic <- methods::getGeneric(name)
    if (!methods::is(generic, "genericFunction")) next
    for (signature in matrix_signatures(name)) {
      setMethod(generic, signature, matrix_method(name, generic), where = home)
    }
  }
  add_matrix_operators(home)
}

# Matrix has methods for any object beside its own, which would be as near as ours.
add_matrix_operators <- function(home) {
  for (signature in beside_matrix) {
    setMethod("%*%", signature, function(x, y) gpu_gemm(x, y), where = home)
    for (name in binary_operators) setMethod(name, signature, sparse_operator(name), where = home)
  }
  for (signature in array_beside_matrix) {
    setMethod("%*%", signature, array_product, where = home)
    for (name in binary_operators) setMethod(name, signature, operator_method(name), where = home)
  }
  for (class in c("Matrix", "denseMatrix", "generalMatrix", "dMatrix", sparse_classes)) {
    methods::setAs("gpu_array", class, conversion_to(class), where = home)
  }
}

beside_matrix <- list(c("gpu_sparse", "Matrix"), c("Matrix", "gpu_sparse"))
array_beside_matrix <- list(c("gpu_array", "Matrix"), c("Matrix", "gpu_array"))

matrix_signatures <- function(name) {
  if (name %in% c("crossprod", "tcrossprod", "solve")) {
    c(either_side, sparse_operands, beside_matrix, array_beside_matrix)
  } else {
    c("gpu_array", if (grepl("^(row|col|diag|norm)", name)) "gpu_sparse")
  }
}

# A function with the generic's arguments that passes those that were given on to our version.
matrix_method <- function(name, generic) {
  force(name)
  method <- function() forward_given(name, sys.function(), environment())
  formals(method) <- formals(generic)
  method
}

forward_given <- function(name, method, frame) {
  arguments <- setdiff(names(formals(method)), "...")
  given <- Filter(function(argument) !eval(call("missing", as.name(argument)), frame), arguments)
  dots <- if ("..." %in% names(formals(method))) quote(...)
  ours <- if (name == "solve") device_solve else get(name, environment(masked))
  eval(as.call(c(ours, sapply(given, as.name, simplify = FALSE), dots)), frame)
}

add_posterior_methods <- function() {
  add_method("var", array_var, "posterior")
  add_method("sd", array_sd, "posterior")
}

# zoo's merge() and cbind() give a plain vector the times of the first series. They tell one by its
# class, and would give an array the times 1, 2, and so on.
add_zoo_methods <- function() {
  as_zoo <- function(x, ...) {
    if (identical(sys.function(sys.parent()), utils::getS3method("merge", "zoo"))) {
      stop_input("zoo cannot align an array with a series. Use `as.vector()` or `as.matrix()`.")
    }
    zoo::as.zoo(to_host(x), ...)
  }
  add_method("as.zoo", as_zoo, "zoo")
}

# To vctrs, and so to tibbles and dplyr, an array is the plain vector.
add_vctrs_methods <- function() {
  add <- function(generic, class, method) add_method(generic, method, "vctrs", class)
  prototype <- function(x) {
    vctrs::vec_ptype(to_host(if (is_gpu_array(x)) utils::head(x, 0) else x))
  }
  # vctrs does not see the parents of a class, and looks for a pair by their first classes.
  for (class in array_classes) {
    add("vec_proxy", class, function(x, ...) to_host(x))
    add("vec_restore", class, function(x, to, ...) to_host(x))
  }
  plain <- c("complex", "double", "integer", "logical", "raw")
  pairs <- c(
    outer(array_classes, c(array_classes, plain), paste, sep = "."),
    outer(plain, array_classes, paste, sep = ".")
  )
  for (pair in pairs) {
    add("vec_ptype2", pair, function(x, y, ...) vctrs::vec_ptype2(prototype(x), prototype(y), ...))
    add("vec_cast", pair, function(x, to, ...) vctrs::vec_cast(to_host(x), prototype(to), ...))
  }
}
