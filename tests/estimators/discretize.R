# Records the bins of recipes::step_discretize: Rscript discretize.R > discretize.json
suppressMessages(library(recipes))
set.seed(1)
columns <- list(round(rlnorm(40), 2), c(rpois(41, 1), 5:14), 1e8 + sample(21), c(rep(0, 30), 1:10))
cases <- list()
for (x in columns) for (bins in c(3, 5, 10)) {
  new <- c(sort(unique(x)), -1e12, 1e12, NA)
  step <- step_discretize(recipe(~x, data.frame(x)), x, num_breaks = bins, min_unique = 1)
  found <- as.integer(bake(suppressWarnings(prep(step)), data.frame(x = new))$x) - 1
  cases[[length(cases) + 1]] <- list(old = x, new = new, bins = bins, codes = replace(found, is.na(found), -1))
}
cat(jsonlite::toJSON(cases, auto_unbox = TRUE, digits = NA, na = "null"), "\n", sep = "")
