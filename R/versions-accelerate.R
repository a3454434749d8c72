#' Run R code with device versions of more functions
#'
#' R cannot dispatch functions such as `order()`, `apply()`, `svd()` and `pt()` on a [gpu_array()],
#' so they would read a copy of it. Code that runs under `gpu_accelerate()` sees versions that
#' compute on the device. They take the same arguments and give the same results, and they leave
#' ordinary values to base R.
#'
#' The versions reach the code of `f` and the functions that it defines, but not other functions
#' that it calls. Accelerate those too. Your own definitions, and those of attached packages, win
#' over the versions.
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
  lent <- if (!starts_with("function")) lend_versions(called_names(code), frame)
  on.exit(take_back_versions(lent, frame))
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
  own <- Find(function(name) is_standard(f, name), names(device_versions))
  if (!is.null(own)) {
    return(device_version(own))
  }
  if (is.primitive(f) || isS4(f)) {
    return(f)
  }
  # A function that was compiled before may have some of base R's built in.
  result <- as.function(c(formals(f), list(body(f))), with_versions(environment(f)))
  `attributes<-`(result, attributes(f))
}

# A function's frame is not read, since that could evaluate an argument.
means_standard <- function(name, from) {
  while (!identical(from, emptyenv()) && !exists(name, from, inherits = FALSE)) {
    from <- parent.env(from)
  }
  nzchar(environmentName(from)) && is_standard(get0(name, from), name)
}

with_versions <- function(outer) {
  versions <- new.env(parent = outer)
  for (name in c(names(device_versions), mask_names)) {
    if (means_standard(name, outer)) makeActiveBinding(name, version_binding(name, outer), versions)
  }
  versions
}

# Each use of a name looks at what it means in `outer` then. So a data frame called `df` is still
# found, even if it is made later.
version_binding <- function(name, outer) {
  standard <- get(name, outer)
  delayedAssign("version", device_version(name))
  function(value) {
    if (!missing(value)) {
      return(eval(call("<<-", as.name(name), call("quote", value)), new.env(parent = outer)))
    }
    found <- get0(name, outer)
    if (identical(found, standard)) version else found
  }
}

# The functions that the code calls, or hands to one that does.
called_names <- function(code) {
  if (!is.call(code)) {
    return(character())
  }
  parts <- as.list(code)
  callers <- c("do.call", "lapply", "Map", "mapply", "sapply", "vapply")
  hands_on <- is.name(parts[[1]]) && as.character(parts[[1]]) %in% callers
  named <- Filter(function(x) is.name(x) || is_one_string(x), if (hands_on) parts else parts[1])
  c(vapply(named, as.character, ""), unlist(lapply(parts, called_names)))
}

# A block runs in its own frame, which has the versions for so long.
lend_versions <- function(names, frame) {
  is_free <- function(name) !exists(name, frame, inherits = FALSE) && means_standard(name, frame)
  lent <- if (!environmentIsLocked(frame)) Filter(is_free, intersect(names, names(device_versions)))
  for (name in lent) assign(name, device_version(name), frame)
  lent
}

take_back_versions <- function(lent, frame) {
  is_ours <- function(name) identical(get0(name, frame, inherits = FALSE), device_version(name))
  rm(list = Filter(is_ours, as.character(lent)), envir = frame)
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
