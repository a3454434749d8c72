# Our class hides the implicit one, so S3 dispatch would miss a method for "matrix" or "numeric".
# Each generic that has such a method in some package gets one for arrays that goes on to it.

plain_classes <- c("array", "double", "integer", "logical", "matrix", "numeric", "raw")

implicit_class <- function(x) {
  rank <- length(dim(x))
  c(if (rank == 2) "matrix", if (rank > 0) "array", typeof(x), if (is.numeric(x)) "numeric")
}

has_method <- function(generic, name, classes) {
  home <- topenv(environment(generic))
  methods <- paste0(name, ".", classes)
  any(methods %in% c(names(home[[".__S3MethodsTable__."]]), if (isBaseNamespace(home)) names(home)))
}

# NextMethod() keeps the arguments' expressions, from which plots take their labels.
forwarder <- function(generic, name) {
  first <- names(formals(generic))[[1]]
  x <- as.name(first)
  body <- bquote({
    if (is_format_1(.(x))) {
      return(generic(upgraded(.(x)), ...))
    }
    kept <- attr(.(x), "gpubase:class")
    if (!is.null(kept) && has_method(generic, name, kept)) {
      return(generic(to_host(.(x)), ...))
    }
    .Class <- c("gpu_array", implicit_class(.(x))) # nolint: object_name_linter.
    NextMethod()
  })
  as.function(c(formals(generic)[1], formals(function(...) NULL), body))
}

forward_methods_of <- function(package) {
  home <- asNamespace(package)
  listed <- if (package == "base") .S3_methods_table else getNamespaceInfo(home, "S3methods")
  is_hidden <- unlist(listed[, 2]) %in% c(plain_classes, kept_classes)
  for (name in unique(unlist(listed[is_hidden, 1]))) {
    generic <- get0(name, home, "function")
    dispatches <- is.function(generic) && "UseMethod" %in% all.names(body(generic)) &&
      isTRUE(names(formals(generic))[1] != "...")
    if (dispatches && !has_method(generic, name, "gpu_array")) {
      add_method(name, forwarder(generic, name), package)
    }
  }
}

forward_implicit_methods <- function() {
  # vctrs has a dispatch of its own.
  packages <- setdiff(c(loadedNamespaces(), dir(.libPaths())), c("gpubase", "vctrs"))
  lapply(packages, function(package) when_loaded(package, function() forward_methods_of(package)))
}
