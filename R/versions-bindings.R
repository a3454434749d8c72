# The environment that gpu_accelerate() puts between a function and its own. It has an active
# binding for each name in the code that may mean a version, or another function of the user's.

# These call a function that they are given, and do not keep it.
function_callers <- c(
  "aggregate", "apply", "ave", "by", "constrOptim", "do.call", "Filter", "Find", "integrate",
  "lapply", "Map", "mapply", "nlm", "nlminb", "optim", "optimHess", "optimise", "optimize", "outer",
  "Position", "rapply", "Reduce", "sapply", "sweep", "tapply", "uniroot", "vapply"
)

# With these, code can reach a function whose name it does not spell.
function_finders <- c("do.call", "eval", "get", "get0", "getFunction", "match.fun", "mget")

# With these, code could tell a copy of a function from the function.
self_inspectors <- c("environment", "exists", "get0", "mget", "parent.env", "sys.function")

uses_of_names <- function(code) {
  .Call(`_gpubase_cpp_uses_of_names`, code, function_callers)
}

is_packaged <- function(f) {
  is.primitive(f) || isNamespace(topenv(environment(f), NULL))
}

# `copies` has the functions that were followed so far, so that recursion comes back to them.
accelerated_copy <- function(f, copies, is_followed = FALSE) {
  uses <- uses_of_names(list(formals(f), body(f)))
  all <- unlist(uses, use.names = FALSE)
  inspects_itself <- any(self_inspectors %in% all)
  if (is_followed && inspects_itself) {
    return(f)
  }
  # Any other use of a name must give the user's own object.
  run <- if (!inspects_itself) c(uses$called, uses$handed)
  versions <- with_versions(
    environment(f), if (any(function_finders %in% all)) version_names else all,
    run[!run %in% uses$mentioned], uses$called[!uses$called %in% c(uses$handed, uses$mentioned)],
    copies
  )
  if (length(versions) == 0) {
    return(f)
  }
  if (is_followed) versions$.copy_of <- f
  # A function that was compiled before may have some of base R's built in.
  result <- as.function(c(formals(f), list(body(f))), versions)
  `attributes<-`(result, attributes(f))
}

# It has the versions among `names`, and follows those of `run` that no package defines.
with_versions <- function(outer, names = version_names, run = NULL, only_called = NULL,
                          copies = new.env()) {
  scope <- scope_of(outer)
  names <- version_names[version_names %in% names]
  names <- names[!names %in% c(scope$own, scope$masks)]
  others <- c(character(), run[!run %in% c(scope$own, version_names)])
  unknown <- others[vapply(mget(others, scope$packages, "any", list(NULL), TRUE), is.null, NA)]
  run <- c(run[run %in% scope$own], unknown)
  versions <- new.env(parent = outer)
  for (name in c(names, run)) {
    binding <- name_binding(name, outer, any(only_called == name), if (any(run == name)) copies)
    makeActiveBinding(name, binding, versions)
  }
  versions
}

# The user's `own` names in sight of `from`, the environment where the `packages` start, and the
# `masks` that are attached there. No variable is read, since that could evaluate an argument.
scope_of <- function(from) {
  own <- NULL
  while (!nzchar(environmentName(from))) {
    own <- c(own, names(from))
    from <- parent.env(from)
  }
  if (!identical(from, globalenv())) {
    return(list(own = own, packages = from))
  }
  at <- match("package:gpubase", search())
  masks <- if (!is.na(at)) names(as.environment(at))
  list(own = c(own, names(from)), packages = parent.env(from), masks = masks)
}

# Each use of a name looks at what it means in `outer` then. So a function that is defined again is
# found, and so is a data frame called `df`. Without `copies`, the name is not followed.
name_binding <- function(name, outer, is_only_called, copies) {
  force(name)
  force(outer)
  force(copies)
  # R itself reports a function that is missing.
  look_up <- if (is_only_called) get0 else get
  original <- replacement <- NULL
  # R always has a function of a version's name, so this look-up cannot fail.
  symbol <- if (name %in% version_names) as.name(name)
  function(value) {
    if (!missing(value)) {
      return(eval(call("<<-", as.name(name), call("quote", value)), new.env(parent = outer)))
    }
    if (!is.null(original) && .Call(`_gpubase_cpp_still_means`, symbol, outer, original)) {
      return(replacement)
    }
    found <- look_up(name, outer)
    if (!is.function(found)) {
      return(found)
    }
    if (!identical(found, original)) replacement <<- replacement_for(found, name, copies)
    original <<- found
    replacement
  }
}

replacement_for <- function(f, name, copies) {
  if (name %in% version_names && is_standard(f, name)) {
    return(device_version(name))
  }
  if (is.null(copies) || is_packaged(f) || isS4(f) || isdebugged(f)) {
    return(f)
  }
  if (!identical(copies[[name]]$original, f)) {
    copies[[name]] <- list(original = f, copy = accelerated_copy(f, copies, is_followed = TRUE))
  }
  copies[[name]]$copy
}
