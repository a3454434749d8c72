# The call that the user wrote, for a condition that is raised in the frame numbered `frame`. It is
# the outermost of our callers, or the function of R's own that called that, as det() calls
# determinant(). An argument that we only evaluate has its own callers.
users_call <- function(frame) {
  chain <- callers_of(frame)
  homes <- lapply(chain, function(n) environment(sys.function(n)))
  last <- max(0, base::which(vapply(homes, is_our_environment, NA)))
  if (last == 0) {
    return(NULL)
  }
  while (last < length(chain) && is_from_r_itself(sys.function(chain[[last + 1]]))) {
    last <- last + 1
  }
  as_written(chain[[last]])
}

# A handler has no caller, so it counts as called by the function that defined it.
callers_of <- function(frame) {
  parents <- sys.parents()
  frames <- as.list(sys.frames())
  chain <- integer()
  while (frame > 0 && !frame %in% chain) {
    chain <- c(chain, frame)
    home <- environment(sys.function(frame))
    definer <- if (is_our_environment(home)) {
      Position(function(x) identical(x, home), frames)
    } else {
      NA
    }
    frame <- if (is.na(definer)) parents[[frame]] else definer
  }
  chain
}

# The namespace, or the environment of a closure that one of its functions made.
is_our_environment <- function(home) {
  ours <- environment(users_call)
  is.environment(home) && (identical(home, ours) || !identical(home, emptyenv()) &&
    identical(parent.env(home), ours))
}

is_from_r_itself <- function(f) {
  evaluates <- any(vapply(c(eval, do.call, source, withVisible), identical, NA, f))
  !evaluates && !is.primitive(f) &&
    environmentName(topenv(environment(f))) %in% c("base", "stats", "utils", "graphics")
}

# A method's call has the method's name.
as_written <- function(frame) {
  generic <- get0(".Generic", sys.frame(frame), inherits = FALSE)
  if (!is.character(generic)) {
    return(sys.call(frame))
  }
  if (frame > 1 && identical(as.list(sys.call(frame - 1))[-1], as.list(sys.call(frame))[-1])) {
    return(as_written(frame - 1))
  }
  # The Summary group and do.call() put values into the call, which may be vast.
  arguments <- as.list(sys.call(frame))[-1]
  has_values <- any(vapply(arguments, isS4, NA))
  as.call(c(as.name(generic), if (has_values) quote(...) else arguments))
}

name_in <- function(frame) {
  generic <- get0(".Generic", sys.frame(frame), inherits = FALSE)
  called <- as_written(frame)[[1]]
  if (is.character(generic) && generic != "masked") {
    generic
  } else if (is.name(called) || is.call(called) && identical(called[[1]], quote(`::`))) {
    sub(".*::", "", deparse1(called))
  } else {
    "function"
  }
}
