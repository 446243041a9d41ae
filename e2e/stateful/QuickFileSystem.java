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
    });
    setWriteChecksum(false);
    setVerifyChecksum(false);
  }
}
