mod rendering;
mod splitting;
