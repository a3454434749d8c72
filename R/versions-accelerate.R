#' Run R code with device versions of more functions
#'
#' R cannot dispatch functions such as `order()`, `apply()`, `svd()` and `pt()` on a [gpu_array()],
#' so they would read a copy of it. Code that runs under `gpu_accelerate()` sees versions that
#' compute on the device. They take the same arguments and give the same results, and they leave
#' ordinary values to base R.
#'
#' The versions reach the code of `f`, the functions that it defines, and those of your own that it
#' calls, however deep. Your own definitions, and those of attached packages, win over the versions.
#' In that code, `identical()` takes a version for R's own function, as in `identical(FUN, max)`.
#' A formula or function that is made there keeps the versions in sight, so it needs gpubase in any
#' R that reads it from a file.
#'
#' @section Calls into your other functions:
#' A function that is in no package is followed if the code calls it by name, or hands it by name to
#' one of base R's functions that apply, integrate or optimise it, such as `lapply()`, `Map()` and
#' `optim()`. Each call finds the definition of that moment, and `<<-` reaches the same variables as
#' before. These functions run as they are, so accelerate them yourself:
#' * methods, and functions that come as arguments or from lists;
#' * a function that the same code also uses as a value, as in `list(helper)`, or hands to any other
#'   function, such as `Vectorize()` or `boot::boot()`;
#' * a function that calls `environment()`, `parent.env()`, `sys.function()`, `exists()`, `get0()`
#'   or `mget()`, and those that it calls;
#' * the functions that a block calls.
#'
#' Each call of a version or of a followed function costs about a microsecond more. A loop over
#' single numbers that calls `c()`, `max()` or a small helper can then take ten times as long, so
#' run such a loop outside `gpu_accelerate()`, and on ordinary vectors.
#'
#' @evalRd versions_section()
#' @section What stays on the device:
#' * `apply()` is one pass with `sum`, `mean`, `prod`, `min`, `max`, `range`, `any`, `all`, `var`,
#'   `sd`, `median`, `quantile`, `which.min`, `which.max`, `cumsum`, `cumprod`, `cummin`, `cummax`,
#'   `sort`, `order` and `rank`. `tapply()` and `ave()` know `sum`, `mean`, `length`, `min`, `max`,
#'   `median`, `var` and `sd`. With any other function, base R works on a copy.
#' * `c()`, `min()` and `max()` take a device array in any place, and `as.matrix()` leaves the
#'   result of `dist()` on the device.
#' * The distributions are element-wise operations, which fuse with the arithmetic around them.
#'   Those with `ncp` are base R's.
#' * `eigen()` covers symmetric matrices, and `svd()` at most `min(dim(x))` vectors on each side.
#'   The signs of the vectors may differ from base R's.
#' * Results that are small by nature are R values: tables, the results of `tapply()`, singular
#'   values, eigenvalues and the coefficients of `lm.fit()`. `factor()` gives a true factor, whose
#'   codes stay on the device for `table()`, `tapply()`, `rowsum()` and `order()`.
#'
#' @param f A function, or a block of code in braces.
#' @return For a function, the same function with those versions in sight. For a block, its value.
#'   The block runs where it stands, so its assignments last. While it runs, `ls()` there also lists
#'   the versions that it calls.
#' @seealso [gpu_array-methods], for what needs no help.
#' @export
#' @examples
#' row_tests <- function(x) {
#'   t <- apply(x, 1, mean) / apply(x, 1, sd) * sqrt(ncol(x))
#'   p <- p.adjust(2 * pt(-abs(t), ncol(x) - 1), "BH")
#'   head(order(p))
#' }
#' x <- gpu_rnorm(c(1000, 8))
#' gpu_accelerate(row_tests)(x)
#'
#' gpu_accelerate({
#'   parts <- svd(x)
#'   power <- Mod(fft(x[, 1]))^2
#' })
#' parts$d
gpu_accelerate <- function(f) {
  if (missing(f)) stop_input("`f` is missing.")
  frame <- parent.frame()
  code <- substitute(f)
  starts_with <- function(name) is.call(code) && identical(code[[1]], as.name(name))
  lent <- if (is.call(code) && !starts_with("function")) lend_versions(code, frame)
  if (length(lent) > 0) on.exit(take_back_versions(lent, frame))
  result <- withVisible(f)
  if (is.function(result$value) && !starts_with("{")) {
    accelerated(result$value)
  } else if (!is.call(code)) {
    stop_must_be("f", "a function or a block of code", f)
  } else if (result$visible) {
    result$value
  } else {
    invisible(result$value)
  }
}

accelerated <- function(f) {
  own <- if (is_packaged(f)) Find(function(name) is_standard(f, name), names(device_versions))
  if (!is.null(own)) {
    return(device_version(own))
  }
  if (is.primitive(f) || isS4(f)) f else accelerated_copy(f, new.env())
}

# A block runs in its own frame, which has the versions for so long.
lend_versions <- function(code, frame) {
  uses <- uses_of_names(list(code))
  scope <- scope_of(frame)
  names <- setdiff(intersect(c(uses$called, uses$handed), names(device_versions)), scope$own)
  is_free <- function(name) {
    !exists(name, frame, inherits = FALSE) && is_standard(get0(name, scope$packages), name)
  }
  lent <- if (!environmentIsLocked(frame)) Filter(is_free, names)
  for (name in lent) assign(name, device_version(name), frame)
  lent
}

take_back_versions <- function(lent, frame) {
  is_ours <- function(name) identical(get0(name, frame, inherits = FALSE), device_version(name))
  rm(list = Filter(is_ours, lent), envir = frame)
}

# For the help page.
versions_section <- function() {
  names <- setdiff(names(device_versions), names(distribution_versions()))
  listed <- function(x) toString(paste0("\\code{", gsub("%", "\\%", x, fixed = TRUE), "}"))
  paste0(
    "\\section{The functions}{", listed(sort(names, method = "radix")), ", and the \\code{d}, ",
    "\\code{p} and \\code{q} functions of the distributions ", listed(names(distributions)), ".}"
  )
}
