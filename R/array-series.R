# Code that replaces an array's class leaves the mark of an S4 object. R would then print a series
# as one, and use its S4 operators for any structure, which do not align two series by their times.

# ts() and zoo() are not generic, but ask this before they set their class. They get plain values.
#' @export
is.matrix.gpu_array <- function(x) {
  package <- environmentName(topenv(parent.frame()))
  if (package == "stats" && identical(sys.function(sys.parent()), stats::ts)) {
    assign("data", to_host(x), parent.frame())
  } else if (package == "zoo" && identical(sys.function(sys.parent()), zoo::zoo)) {
    assign("x", to_host(x), parent.frame())
  }
  length(attr(x, "dim")) == 2
}

has_stray_mark <- function(x) {
  isS4(x) && is.atomic(x) && is.null(attr(class(x), "package"))
}

without_stray_mark <- function(x) {
  if (has_stray_mark(x)) asS4(x, FALSE, FALSE) else x
}

# A series or an array of a formal class gives its plain part.
unmarked <- function(x) {
  x <- without_stray_mark(x)
  if (!isS4(x)) x else if (methods::is(x, "ts")) methods::S3Part(x, strictS3 = TRUE) else x@.Data
}

for (signature in list(c("ts", "ts"), c("ts", "array"), c("array", "ts"))) {
  setMethod("Ops", signature, function(e1, e2) {
    # The columns of the result are named after the operands.
    labels <- make.unique(c(deparse(substitute(e1))[[1]], deparse(substitute(e2))[[1]]))
    operands <- setNames(lapply(list(e1, e2), unmarked), labels)
    eval(as.call(lapply(c(.Generic, labels), as.name)), operands)
  })
}
rm(signature)
