import java.io.IOException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Hadoop's local file system without checksum files, and without a chmod process for each file. */
public class QuickFileSystem extends LocalFileSystem {
  public QuickFileSystem() {
    super(new RawLocalFileSystem() {
      @Override
      public void setPermission(Path path, FsPermission permission) {}

      /** Lists file:/a, not file:///a. Spark loses partitions spelt so when it renames a table. */
      @Override
      public FileStatus[] listStatus(Path folder) throws IOException {
        FileStatus[] listed = super.listStatus(folder);
        for (FileStatus status : listed) {
          status.setPath(new Path(status.getPath().toString()));
        }
        return listed;
      }
    });
    setWriteChecksum(false);
    setVerifyChecksum(false);
  }
}
