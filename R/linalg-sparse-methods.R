# A gpu_sparse as an R object: its shape, its way back, and what it refuses.

#' @export
dim.gpu_sparse <- function(x) {
  x@sides
}

#' @export
length.gpu_sparse <- function(x) {
  as_count(prod(x@sides))
}

#' @export
dimnames.gpu_sparse <- function(x) {
  if (any(lengths(x@labels) > 0) || !is.null(names(x@labels))) x@labels
}

#' @export
`dimnames<-.gpu_sparse` <- function(x, value) {
  fits <- is.list(value) && length(value) == 2 &&
    all(lengths(value) == 0 | lengths(value) == dim(x))
  if (!is.null(value) && !fits) {
    stop_input(
      "The dimnames must be NULL, or a list of two with none or ", format_dims(dim(x)), " names."
    )
  }
  with_labels(x, if (fits) lapply(value, function(names) if (length(names)) as.character(names)))
}

#' @export
t.gpu_sparse <- function(x) {
  with_labels(cpp_sparse_transpose(x), rev(x@labels))
}

as_host_sparse <- function(x) {
  require_matrix()
  slots <- lapply(cpp_sparse_parts(x), fetch_values)
  new_compressed(slots$p, slots$i, slots$x, dim(x), x@labels)
}

new_compressed <- function(starts, indices, values, extents, labels = list(NULL, NULL)) {
  methods::new(
    methods::getClass("dgCMatrix", where = asNamespace("Matrix")),
    p = starts, i = indices, x = values, Dim = as.integer(extents), Dimnames = labels
  )
}

sparse_classes <- c("sparseMatrix", "CsparseMatrix", "dgCMatrix", "RsparseMatrix", "TsparseMatrix")

# Matrix is not loaded here, which setAs() would warn about.
for (class in sparse_classes) {
  convert <- eval(bquote(function(from) methods::as(as_host_sparse(from), .(class))))
  suppressWarnings(suppressMessages(methods::setAs("gpu_sparse", class, convert)))
}
rm(class, convert)
methods::setAs("gpu_sparse", "matrix", function(from) dense_corner(from, dim(from), 0))

#' @export
as.matrix.gpu_sparse <- function(x, ...) {
  # R's own functions convert their arguments as a matter of course, which would make it dense
  # unasked.
  caller <- if (sys.parent() > 0) sys.function(sys.parent())
  is_mapped <- any(vapply(c(lapply, vapply, mapply), identical, NA, caller))
  if (!is.null(caller) && is_from_r_itself(caller) && !is_mapped) {
    stop_unsupported_sparse(paste0("`", name_in(sys.parent()), "()` from R itself"))
  }
  dense_corner(x, dim(x), 0)
}

# The first rows and columns as an R matrix, with `fill` where nothing is stored.
dense_corner <- function(x, extents, fill, convert = identity) {
  parts <- cpp_sparse_parts(x)
  starts <- fetch_values(parts$p, 0, extents[[2]] + 1)
  count <- starts[[length(starts)]]
  places <- cbind(fetch_values(parts$i, 0, count) + 1L, rep(seq_len(extents[[2]]), diff(starts)))
  is_inside <- places[, 1] <= extents[[1]]
  block <- tryCatch(matrix(fill, extents[[1]], extents[[2]]), error = function(error) {
    stop_gpubase("memory", "R has no room for a dense matrix of ", format_dims(extents), ".")
  })
  block[places[is_inside, , drop = FALSE]] <- convert(fetch_values(parts$x, 0, count)[is_inside])
  dimnames(block) <- if (!is.null(dimnames(x))) Map(utils::head, x@labels, extents)
  block
}

#' @export
print.gpu_sparse <- function(x, digits = NULL, ...) {
  cat(sparse_heading(x), "\n", sep = "")
  shown <- if (length(x) <= 100) dim(x) else pmin(dim(x), 10)
  if (length(x) > 0) {
    block <- dense_corner(x, shown, ".", function(values) format(values, digits = digits))
    print(block, quote = FALSE, right = TRUE)
  }
  if (prod(shown) < length(x)) cat("... and", whole_number(length(x) - prod(shown)), "more\n")
  invisible(x)
}

sparse_heading <- function(x) {
  paste0(
    "<gpu_sparse: ", format_dims(dim(x)), " ", x@type, " with ", whole_number(x@entries),
    if (x@entries == 1) " entry" else " entries", " on ", cpp_sparse_device(x), ">"
  )
}

setMethod("show", "gpu_sparse", function(object) print.gpu_sparse(object))

#' @export
str.gpu_sparse <- function(object, ...) {
  cat(" ", sparse_heading(object), "\n", sep = "")
}

stop_unsupported_sparse <- function(what) {
  stop_input(
    what, " is not supported for a gpu_sparse. Bring it back to R with ",
    "`as(x, \"CsparseMatrix\")` first."
  )
}

# Without a method, these would fail obscurely or describe the S4 object.
refuse_sparse_generics <- function() {
  generics <- c(
    "!", "[", "[<-", "[[", "[[<-", "Math", "as.array", "as.double", "as.integer", "as.logical",
    "as.vector", "c", "cbind", "chol", "determinant", "dim<-", "is.finite", "is.na", "rbind",
    "scale", "$", "$<-", "Complex", "all.equal", "anyDuplicated", "as.character", "as.complex",
    "as.data.frame", "as.dist", "as.list", "as.table", "cut", "diffinv", "duplicated", "format",
    "is.unsorted", "isSymmetric", "labels", "median", "na.exclude", "na.fail", "na.omit", "nchar",
    "plot", "qr", "quantile", "rowsum", "seq", "sort", "split", "subset", "summary", "t.test",
    "unique", "xtfrm"
  )
  refuse <- function(...) {
    stop_unsupported_sparse(paste0("`", get0(".Generic", ifnotfound = "bind"), "()`"))
  }
  for (generic in generics) add_method(generic, refuse, class = "gpu_sparse")
}
