#' What works on a device array
#'
#' A [gpu_array()] takes base R's operators and functions with their usual arguments, mixed freely
#' with R's own numbers, vectors and matrices. Types, `NA`, recycling, attributes and warnings
#' follow base R. The result is a device array, except that a reduction to one number (and
#' `range()`, `determinant()` and `[[`) gives R values.
#'
#' * Element-wise: the `Arith`, `Compare`, `Logic` and `Math` groups, `!`, `is.na()`, `is.nan()`,
#'   `is.finite()`, `is.infinite()`, `ifelse()`, `pmin()`, `pmax()`, `plogis()`, `pnorm()`,
#'   `dnorm()`, `diff()`, `as.double()`, `as.integer()`, `as.logical()` and `as.raw()`.
#' * Summaries: the `Summary` group, `anyNA()`, `mean()`, `var()`, `sd()`, `which()`, `which.min()`,
#'   `which.max()`, `max.col()`, `rowSums()`, `colSums()`, `rowMeans()`, `colMeans()`, `sweep()`,
#'   `scale()`, `outer()`, `cov()`, `cor()` and `dist()`.
#' * Order and groups: `sort()`, `median()`, `quantile()`, `IQR()`, `mad()`, `summary()`,
#'   `unique()`, `duplicated()`, `anyDuplicated()`, `cut()`, `hist()` and `rowsum()`. Quantiles,
#'   summaries and histograms are R values.
#' * Shape: `[`, `[[`, `length()`, `dim()`, `names()`, `dimnames()` and `diag()` with their setters,
#'   `t()`, `aperm()`, `drop()`, `c()`, `rep()`, `rev()`, `cbind()`, `rbind()`, `head()` and
#'   `tail()`.
#' * Linear algebra: `%*%`, `crossprod()`, `tcrossprod()`, `chol()`, `chol2inv()`, `solve()`,
#'   `backsolve()`, `forwardsolve()`, `determinant()`, `det()`, `norm()`, `qr()` and `prcomp()`.
#' * Complex numbers: `+`, `-`, `*`, `/`, whole powers, `==`, `!=`, `%*%`, the `Complex` group,
#'   `abs()`, `exp()`, `log()`, `sqrt()`, `round()`, `cumsum()`, `sum()`, `mean()`, `as.complex()`
#'   and most of the functions of shape.
#'
#' [gpu_accelerate()] adds those on which R cannot dispatch, such as `order()`, `apply()`,
#' `table()`, `svd()`, `fft()` and the distributions.
#'
#' Other functions read the array as they would a plain vector, from a copy in R's memory. So does
#' base R for a case that the device does not cover, such as Kendall's correlation or text among the
#' operands. A copy above the option `gpubase.copy_limit` gives a message, once for each function.
#'
#' `c()` and the `Summary` group dispatch on their first argument only, and an assignment on its
#' target. So `x` is copied by `max(0, x)` and `m[, 1] <- x`, but not by `max(x, 0)`. Other
#' packages' code does not see [the masks][gpubase-masks].
#'
#' @section Fusion:
#' Element-wise operations stay pending, and run as one pass over the data together with the
#' reduction or copy that needs them. Until a GPU has compiled that pass, it interprets the
#' expression, with the same result and a bounded amount of temporary memory. A warning that depends
#' on values, such as "NaNs produced", comes once, at that time, and names its operation.
#' [gpu_eval()] computes an array now.
#'
#' @section What sees the class:
#' `identical()`, `is.vector()`, `all.equal(plain, x)`, the slots and methods of S4 classes and
#' data.table's `rbind()` tell an array from a plain vector. Give them `as.vector(x)` or
#' `as.matrix(x)`. Do the same before you set another class, since `unclass(x)` is still marked as
#' S4. An S3 generic finds its methods for `"matrix"` and `"numeric"`.
#'
#' Beside an operand that has a class, such as a time series or a date, R computes with a copy of
#' the array, so that the methods of that class apply.
#'
#' @section Floats:
#' Floats stay floats beside integers, logicals and single R numbers. Beside any other doubles they
#' become doubles. On a device without doubles, every result that would be a double is a float.
#' Arithmetic may turn `NA` into `NaN` or back, as in R, but `is.na()` is always right.
#' @name gpu_array-methods
#' @evalRd operator_aliases()
#' @examples
#' ridge <- function(x, y, penalty) {
#'   x <- scale(x)
#'   solve(crossprod(x) + diag(penalty, ncol(x)), crossprod(x, y - mean(y)))
#' }
#' ridge(gpu_array(as.matrix(mtcars[2:5])), mtcars$mpg, 1)
NULL

binary_operators <- c(
  "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|"
)

operator_method <- function(name) {
  force(name)
  function(e1, e2) {
    if (missing(e2)) {
      return(unary_operator(name, e1))
    }
    result <- .Call(`_gpubase_cpp_operator_if_plain`, name, e1, e2)
    if (is.null(result)) binary_operator(name, e1, e2) else result
  }
}

# An S4 method for each operator dispatches in a third of the time of a group's, S3 or S4.
for (name in binary_operators) {
  for (signature in either_side) setMethod(name, signature, operator_method(name))
}
rm(name, signature)

# Loading a package's methods leaves each operator to call its generic, until the operator is reset.
# That doubles the cost of a small operation. R runs this after it has loaded them.
methods::setLoadActions(function(namespace) {
  for (name in c(binary_operators, "%*%")) {
    methods::setPrimitiveMethods(name, baseenv()[[name]], "reset", methods::getGeneric(name), NULL)
  }
})

# For the help page.
operator_aliases <- function(signatures = either_side) {
  methods <- outer(
    c(binary_operators, "%*%"), vapply(signatures, paste, "", collapse = ","), paste, sep = ","
  )
  paste0("\\alias{", gsub("%", "\\%", methods, fixed = TRUE), "-method}")
}

#' @export
`!.gpu_array` <- function(x) {
  unary_operator("!", x)
}

unary_operator <- function(name, x) {
  operation <- if (name == "-") "negate" else name
  result <- if (name != "+") .Call(`_gpubase_cpp_apply_if_plain`, operation, list(x))
  if (!is.null(result)) {
    return(result)
  }
  if (!is_gpu_array(x)) {
    return(by_base_r(baseenv()[[name]], x))
  }
  if (name == "+") {
    check_numbers(x, "e1")
    is_logical <- element_type(x) == "logical"
    return(if (is_logical) with_attributes(x + 0L, shape_of(x)) else relabelled(x))
  }
  result <- map_elements(operation, x)
  if (element_type(result) == element_type(x)) result else with_attributes(result, shape_of(x))
}

# Whether the device can take it. NULL is empty, as in base R.
is_operand <- function(x) {
  if (is.object(x)) is_gpu_array(x) else is.null(x) || is.raw(x) || is_numbers(x)
}

are_operands <- function(values) {
  cpp_are_plain(values) || all(vapply(values, is_operand, NA)) && !is.null(first_array(values))
}

as_operands <- function(values) {
  lapply(values, `%||%`, logical())
}

binary_operator <- function(name, e1, e2) {
  if (!are_operands(list(e1, e2))) {
    return(by_base_r(baseenv()[[name]], e1, e2))
  }
  operands <- as_operands(list(e1, e2))
  lengths <- lengths(operands)
  length <- recycled_length(lengths)
  is_arithmetic <- name %in% c("+", "-", "*", "/", "^", "%%", "%/%")
  all <- operator_shape(lapply(operands, shape_of), lengths, length, is_arithmetic)
  if (length > 0 && length %% min(lengths) != 0) {
    warn_gpubase("input", "longer object length is not a multiple of shorter object length")
  }
  for (x in if (is_arithmetic && length > 0) rev(operands[lengths == length])) {
    others <- other_attributes(x)
    all[names(others)] <- others
  }
  with_attributes(cpp_apply(name, operands, NULL), all)
}

first_given <- function(shapes, name) {
  Find(Negate(is.null), lapply(shapes, `[[`, name))
}

operator_shape <- function(shapes, lengths, length, is_arithmetic) {
  is_array <- vapply(shapes, function(shape) !is.null(shape[["dim"]]), NA)
  if (sum(is_array) == 1 && lengths[is_array] == 1 && length > 1 && is_arithmetic) {
    warn_gpubase("input", "Recycling array of length 1 in array-vector arithmetic is deprecated.")
    return(list())
  }
  if (!any(is_array)) {
    # In arithmetic, the first operand's lack of names fits an empty result.
    fits <- function(names) length(names) == length && (is_arithmetic || !is.null(names))
    return(list(names = Find(fits, lapply(shapes, `[[`, "names"))))
  }
  extents <- lapply(shapes[is_array], function(shape) unname(shape[["dim"]]))
  if (!identical(extents[[1]], extents[[length(extents)]])) {
    stop_input(
      "non-conformable arrays: ", format_dims(extents[[1]]), " and ", format_dims(extents[[2]])
    )
  }
  size <- prod(extents[[1]])
  if (length > size) {
    stop_input("dims [product ", size, "] do not match the length of object [", length, "]")
  }
  if (length < size) {
    return(list())
  }
  list(dim = first_given(shapes, "dim"), dimnames = first_given(shapes, "dimnames"))
}

test_elements <- function(name, x) {
  if (is_gpu_array(x)) cpp_apply(name, list(x), shape_of(x)) else by_base_r(baseenv()[[name]], x)
}

#' @export
is.na.gpu_array <- function(x) {
  test_elements("is.na", x)
}

#' @export
is.nan.gpu_array <- function(x) {
  test_elements("is.nan", x)
}

#' @export
is.finite.gpu_array <- function(x) {
  test_elements("is.finite", x)
}

#' @export
is.infinite.gpu_array <- function(x) {
  test_elements("is.infinite", x)
}

#' @export
anyNA.gpu_array <- function(x, recursive = FALSE) {
  if (is_gpu_array(x)) is_numbers(x) && anyNA(cpp_extremes(x)) else by_base_r(anyNA, x)
}
