# Copies of functions that see the versions for a recording, and copies of the functions that they
# call in turn. Unlike gpu_accelerate(), this follows all that it can: what a copy computes is
# checked against the function itself.

is_from_r <- function(f) {
  is.primitive(f) || environmentName(topenv(environment(f))) %in%
    c("base", "stats", "utils", "methods", "graphics", "grDevices", "tools", "gpubase")
}

# What to use in the place of `x`, which is known by `name` if it has one.
for_recording <- function(x, name = NULL) {
  if (holds_functions(x)) {
    return(with_followed_parts(x))
  }
  if (!is.function(x)) {
    return(x)
  }
  if (!isS4(x) && !is_from_r(x)) {
    return(followed(x))
  }
  if (!is.null(environment(x)$vectorize.args)) {
    return(followed_vectorized(x))
  }
  known <- recorded_name_of(x, name)
  if (is.null(known)) x else recorded_version(known)
}

holds_functions <- function(x) {
  is.list(x) && !is.data.frame(x) && any(vapply(unclass(x), has_code, NA))
}

# The functions of R's families are plain R, but for two of the binomial's.
with_followed_parts <- function(x) {
  is_family <- inherits(x, c("family", "link-glm"))
  parts <- lapply(unclass(x), function(part) {
    if (!is_family || !is.function(part) || is.primitive(part)) {
      return(for_recording(part))
    }
    compiled <- intersect(all.names(body(part)), names(in_plain_r))
    followed(if (length(compiled) == 1) in_plain_r[[compiled]] else part)
  })
  `attributes<-`(parts, attributes(x))
}

in_plain_r <- list(
  C_logit_linkinv = function(eta) pmin(pmax(plogis(eta), 2^-52), 1 - 2^-52),
  C_binomial_dev_resids = function(y, mu, wt) {
    part <- function(y, mu) ifelse(y > 0, y * log(y / mu), 0)
    2 * wt * (part(y, mu) + part(1 - y, 1 - mu))
  }
)

recorded_name_of <- function(f, name) {
  # The methods package, and Matrix, make generics of some of R's functions.
  if (isS4(f)) {
    return(Find(function(generic) generic %in% recorded_names(), attr(f, "generic")))
  }
  if (!is.null(name) && exists(name, .getNamespace("stats")) && is_standard(f, name)) {
    return(if (name %in% recorded_names()) name)
  }
  # It may have another name, as in `link <- plogis`.
  standard_name_of(f, recorded_names())
}

has_code <- function(x) {
  is.function(x) || holds_functions(x)
}

followed <- function(f) {
  outer <- environment(f)
  uses <- uses_of_names(list(formals(f), body(f)))
  is_ours <- is_from_r(f)
  layer <- new.env(parent = outer)
  bind <- function(name) {
    is_only_called <- !name %in% uses$mentioned && !name %in% uses$handed
    # An argument of an enclosing function may be missing.
    found <- or_null(get0(name, outer, if (is_only_called) "function" else "any"))
    if (!is_ours && !is_namesake(found, name, uses)) following$watch(name, outer, found)
    if (if (is_ours) is.function(found) && name %in% recorded_names() else has_code(found)) {
      delayedAssign(name, for_recording(found, name), assign.env = layer)
    }
  }
  names <- unique(unlist(uses, use.names = FALSE))
  names <- names[nchar(names, "bytes") < 1000 & !startsWith(names, "..")]
  names <- setdiff(names, local_functions(f))
  is_untouched <- names %in% c(untouched_names, names(formals(f)))
  for (name in names[!is_untouched | names %in% uses$called & names %in% recorded_names()]) {
    bind(name)
  }
  if (!is_ours) watch_assigned(f, names)
  if (!is_ours && "<<-" %in% all.names(body(f))) reset_afterwards(outer_targets(body(f)), outer)
  as.function(c(formals(f), list(with_listed_loops(body(f)))), layer)
}

# R's `for` would read the numbers of a recorded vector, so it gets a list of its elements.
with_listed_loops <- function(code) {
  if (!is.call(code) || !"for" %in% all.names(code)) {
    return(code)
  }
  for (k in which(vapply(code, is.call, NA))) code[[k]] <- with_listed_loops(code[[k]])
  if (identical(code[[1]], quote(`for`))) code[[3]] <- as.call(c(for_loop, code[[3]]))
  code
}

for_loop <- function(x) {
  if (is_recorded(x)) recorded_elements(x) else x
}

# What Vectorize() makes is R's code around the user's `FUN`.
followed_vectorized <- function(f) {
  home <- environment(f)
  parts <- list(FUN = for_recording(home$FUN), mapply = recorded_version("mapply"))
  `environment<-`(f, list2env(parts, parent = home))
}

# A column or an inner function's argument may have the name of one of R's functions, such as `q`.
is_namesake <- function(found, name, uses) {
  is.function(found) && !name %in% c(uses$called, uses$handed) &&
    is_from_r(found) && identical(found, get0(name, asNamespace("stats")))
}

# Those that the function always defines. They hide any of R's, such as density().
local_functions <- function(f) {
  is_call_of <- function(code, names) {
    is.call(code) && is.name(code[[1]]) && as.character(code[[1]]) %in% names
  }
  unlist(lapply(if (is_call_of(body(f), "{")) as.list(body(f)), function(step) {
    if (is_call_of(step, c("<-", "=")) && is_call_of(step[[3]], "function")) deparse1(step[[2]])
  }))
}

# A variable may be read before it is assigned, as in `x <- x - mean(x)`.
watch_assigned <- function(f, watched) {
  for (name in setdiff(all.names(body(f)), c(watched, names(formals(f))))) {
    found <- if (!startsWith(name, "..")) or_null(get0(name, environment(f)))
    if (!is.function(found) || !is_from_r(found)) following$watch(name, environment(f), found)
  }
}

# The variables that the code assigns with `<<-`.
outer_targets <- function(code) {
  own <- if (identical(code[[1]], quote(`<<-`))) all.vars(code[[2]])[1]
  unique(c(own, unlist(lapply(code[vapply(code, is.call, NA)], outer_targets))))
}

# No recorded value may stay in a variable of the user's.
reset_afterwards <- function(names, home) {
  following$reset <- c(following$reset, lapply(names[!is.na(names)], function(name) {
    before <- or_null(mget(name, home, inherits = TRUE))
    function() if (!is.null(before)) assign(name, before[[1]], home, inherits = TRUE)
  }))
}

# They are not worth looking up.
untouched_names <- c("{", "(", "<-", "<<-", "=", "if", "for", "while", "function", "return", ":")
