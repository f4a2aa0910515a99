# Usage: Rscript main_job.R FOLDER. Prints the main job's rotation and time as JSON.
suppressPackageStartupMessages({
  library(arrow)
  library(caret)
})
files <- list.files(commandArgs(trailingOnly = TRUE)[1], full.names = TRUE)
seconds <- system.time({
  data <- as.data.frame(do.call(concat_tables, lapply(files, read_parquet, as_data_frame = FALSE)))
  fit <- preProcess(data, method = c("zv", "nzv", "corr", "center", "scale", "pca"))
})[["elapsed"]]
answer <- list(seconds = seconds, columns = rownames(fit$rotation), rotation = unname(fit$rotation))
cat(jsonlite::toJSON(answer, digits = NA, auto_unbox = TRUE))
