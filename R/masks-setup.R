mask_names <- c(
  "backsolve", "chol2inv", "colMeans", "colSums", "cor", "cov", "crossprod", "diag", "dist",
  "dnorm", "drop", "forwardsolve", "ifelse", "max.col", "norm", "outer", "plogis", "pmax", "pmin",
  "pnorm", "rowMeans", "rowSums", "sd", "solve", "sweep", "tcrossprod", "var", "which", "which.max",
  "which.min"
)

# A mask reaches the function that it masks as a method of this generic. Only UseMethod() passes on
# a call as it came, from the caller's frame and without evaluating an argument twice.
masked <- function(way) {
  UseMethod("masked")
}

ways <- list2env(
  sapply(mask_names, function(name) structure(list(), class = name), simplify = FALSE)
)

# The function that `name` means in the environment `from`.
function_behind <- function(name, from) {
  found <- get0(name, from, "function")
  # Another package may export our own version again.
  is_ours <- is.null(found) || identical(environment(found), environment(masked))
  if (is_ours) own_function(name) else found
}

set_masked <- function(from) {
  for (name in mask_names) {
    behind <- function_behind(name, from)
    if (name == "dist") behind <- with_own_call(behind)
    # R CMD check would hold methods of the namespace itself to the generic's arguments.
    registerS3method("masked", name, behind, new.env(parent = environment(masked)))
  }
}

# A distance matrix records its call, which has the method's name by now.
with_own_call <- function(distances) {
  force(distances)
  function(...) {
    result <- distances(...)
    if (is.call(attr(result, "call"))) {
      attr(result, "call") <- match.call(distances, sys.call(-1), envir = parent.frame())
    }
    result
  }
}

# UseMethod() takes two microseconds, and changes the name in an error's call. So where a mask hides
# R's own function, the search path gets that function itself with the mask's test in front of it.
attach_masks <- function(attached) {
  set_masked(parent.env(attached))
  attach_one <- function(name) {
    own <- own_function(name)
    if (!is.primitive(own) && identical(function_behind(name, parent.env(attached)), own)) {
      delayedAssign(name, made_once(name, with_device_branch), assign.env = attached)
    }
  }
  # R CMD check takes max.col() for a method of max(), which must have `...`.
  lapply(setdiff(intersect(mask_names, names(attached)), "max.col"), attach_one)
}

with_device_branch <- function(name) {
  own <- own_function(name)
  mask <- get(name, environment(masked))
  choice <- body(mask)[[2]]
  unnamed <- setdiff(names(formals(own)), c(names(formals(mask)), "LINPACK"))
  dots <- c(sapply(unnamed, as.name), if ("..." %in% names(formals(own))) quote(...))
  choice[[3]] <- with_dots_as(choice[[3]], dots)
  # Of R's own functions, only solve() can do without an argument that the test reads.
  if (name != "solve") choice[[2]] <- without_tests_for_missing(choice[[2]])
  ours <- setdiff(intersect(all.names(choice[2:3]), ls(environment(masked))), mask_names)
  home <- list2env(c(mget(ours, environment(masked)), .mask_of = name), parent = environment(own))
  choice[[4]] <- body(own)
  as.function(c(formals(own), choice), home)
}

# missing() takes longer than all the rest of a mask's test.
without_tests_for_missing <- function(code) {
  if (!is.call(code)) {
    return(code)
  }
  is_guard <- identical(code[[1]], quote(`&&`)) &&
    identical(all.names(code[[2]])[1:2], c("!", "missing"))
  if (is_guard) code[[3]] else as.call(lapply(code, without_tests_for_missing))
}

with_dots_as <- function(code, dots) {
  if (!is.call(code)) {
    return(code)
  }
  parts <- lapply(as.list(code), function(part) {
    if (identical(part, quote(...))) dots else list(with_dots_as(part, dots))
  })
  as.call(do.call(c, parts, quote = TRUE))
}

# These packages' versions take no methods, or only for the first argument.
stay_in_front_of <- function(packages) {
  move_to_front <- function(...) {
    if ("package:gpubase" %in% search() && "gpubase" %in% loadedNamespaces()) {
      shown <- intersect(ls("package:gpubase", all.names = TRUE), getNamespaceExports("gpubase"))
      suppressWarnings(detach("package:gpubase", force = TRUE))
      suppressPackageStartupMessages(attachNamespace("gpubase", include.only = shown))
    }
  }
  for (package in packages) setHook(packageEvent(package, "attach"), move_to_front)
}
