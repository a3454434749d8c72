# The attached masks and the versions hold the code of R's own functions. To byte-compile one takes
# up to 60 ms, which a script's first run would pay, so they are compiled when the package is built.
# R reads this file last.

code_of <- function(f) {
  list(formals(f), body(f))
}

# Another R than the one that built the package may have other code.
made_once <- function(name, make) {
  built <- environment(masked)[[paste0(".built_", name)]]
  if (!is.null(built) && identical(built$from, code_of(own_function(name)))) {
    return(built$made)
  }
  compiler::cmpfun(make(name), list(optimize = 3, suppressAll = TRUE))
}

# Each has a binding of its own, so that R loads only those that are used.
local({
  build <- function(name, make) {
    built <- list(from = code_of(own_function(name)), made = made_once(name, make))
    assign(paste0(".built_", name), built, environment(masked))
  }
  is_closure <- function(name) !is.primitive(own_function(name))
  lapply(Filter(is_closure, mask_names), build, with_device_branch)
  lapply(names(device_versions), build, make_version)
})
